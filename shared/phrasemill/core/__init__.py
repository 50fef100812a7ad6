"""Errors, options, the artifact store, corpus records and reading files."""
