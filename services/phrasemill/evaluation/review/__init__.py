"""Expert review: a blind sample for raters, and the figures from their marks."""
