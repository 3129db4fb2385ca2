"""What runs in a worker process, and the typed requests that reach it."""
