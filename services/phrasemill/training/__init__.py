"""The training service: one loop, run as a child process or on Ray Train."""
