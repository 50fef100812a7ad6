"""Keeping a query model from giving away its log: by rules, or with differential privacy."""
