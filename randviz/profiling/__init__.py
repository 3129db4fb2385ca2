"""Finding the random and reducing calls of a whole program."""
