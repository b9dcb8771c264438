"""From `kernel` to `loops`: schedules, buffers and the host program."""
