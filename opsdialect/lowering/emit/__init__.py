"""From `loops` to LLVM IR: one walk, shared by the CPU and NVPTX."""
