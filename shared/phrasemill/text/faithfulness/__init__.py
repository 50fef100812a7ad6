"""The check of faithfulness: whether a rewrite says what its source says. `check.Check` is its interface."""
