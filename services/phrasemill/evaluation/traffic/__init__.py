"""Judges generated traffic against a real log: cache hit rates, frequencies, sessions and the daily curve."""
