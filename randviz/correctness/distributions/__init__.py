"""From counts to a verdict on whether output follows its law. NumPy and SciPy, no torch."""
