"""Sending torch's own calls to the kernels."""
