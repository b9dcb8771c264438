"""The native half of the runtime, built with llvmlite on first use: threads, buffers and the bridge from Python."""
