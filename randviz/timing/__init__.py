"""What runs beside the tensors: timing, NVTX ranges and counting."""
