"""What compiled code runs on: threads, buffers, patterns and the loader. It knows no op."""
