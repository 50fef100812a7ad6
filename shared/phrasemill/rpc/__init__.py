"""One call path for gRPC, JSON over HTTP and in-process calls, and the jobs behind long ones."""
