"""The privacy audit: membership inference and canaries test whether generated queries leak their training log."""
