"""Query checks: figures for generated queries, each beside the same figure for held-out real ones."""
