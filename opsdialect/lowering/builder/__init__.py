"""The builder of the `loops` level: scalars, buffers and control flow as Python."""
