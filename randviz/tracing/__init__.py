"""Nsight capture, and reading a capture back."""
