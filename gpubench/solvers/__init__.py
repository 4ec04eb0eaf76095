"""The numerical methods: arrays in, arrays out. Each is one source, which `backends` compiles for CPU and CUDA."""
