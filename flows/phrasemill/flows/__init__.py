"""The Prefect flows, their recipes and their reports."""
