"""Draws the requests of a load test from a traffic model, and has the query model write their tail."""
