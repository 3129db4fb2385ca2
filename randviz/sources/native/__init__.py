"""Implementations in C++ and CUDA files."""
