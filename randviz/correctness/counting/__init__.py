"""Reduces samples to counts on their own device. Only counts.py imports without torch."""
