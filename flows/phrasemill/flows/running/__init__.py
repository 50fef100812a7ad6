"""Running a graph of jobs, with or without Prefect, and publishing what it made."""
