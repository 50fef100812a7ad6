"""Assesses how realistic generated queries are. Each figure stands beside the same one for held-out real queries."""
