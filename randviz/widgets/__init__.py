"""The dashboard, and the server behind `randviz dashboard`. Nothing here imports torch."""
