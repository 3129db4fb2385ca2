"""The CUDA target: Triton kernels, each named for what it computes."""
