"""Training recurrent layers on a CPU, over unpadded tokens. It imports numba, so it is imported on first use."""
