"""The `phrasemill` command."""
