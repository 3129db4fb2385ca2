"""The arithmetic of every kernel, written once over `Lanes` and compiled for each target."""
