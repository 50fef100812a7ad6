"""What several services ask of text."""
