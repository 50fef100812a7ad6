"""Studies: many models, trained and judged alike, from one recipe."""
