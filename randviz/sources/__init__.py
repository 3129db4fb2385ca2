"""Where an implementation comes from: one class for each kind, and how each is loaded."""
