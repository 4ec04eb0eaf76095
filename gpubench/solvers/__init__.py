"""Arrays in, arrays out. Each solver is one source, compiled for the CPU and for CUDA; `team` explains how."""
