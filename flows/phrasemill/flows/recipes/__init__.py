"""Recipes: how they are loaded, and one class for each kind, which compiles it to a graph of jobs."""
