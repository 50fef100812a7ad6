"""Reference-based scoring. A metric is one row of statistics a segment, plus a formula over summed rows."""
