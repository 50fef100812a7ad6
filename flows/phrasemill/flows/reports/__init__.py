"""The report of a run: its verdict, its tables and its page."""
