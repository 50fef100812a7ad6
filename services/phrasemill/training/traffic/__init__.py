"""Fits a traffic model to a log's searches. Every figure that it keeps has passed through `noise`."""
