"""The Run, its file, and comparisons between runs. Nothing here imports torch."""
