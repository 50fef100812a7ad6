"""Tokenizers, the model contract, architectures, saved models and search."""
