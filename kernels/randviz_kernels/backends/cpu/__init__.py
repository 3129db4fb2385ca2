"""The CPU target: Numba loops around vector code, cached as machine code."""
