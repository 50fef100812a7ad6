"""Testing whether generated queries give away the log that they came from."""
