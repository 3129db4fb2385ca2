"""The built-in implementations. Each file imports its library only when a routine is loaded."""
