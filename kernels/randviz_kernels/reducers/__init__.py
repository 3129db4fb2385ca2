"""The reductions: their arithmetic, their shapes, their gradients and their public functions."""
