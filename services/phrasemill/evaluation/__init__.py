"""The evaluation service: scores, checks of generated queries, and expert review."""
