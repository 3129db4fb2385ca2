"""Whether output is right: `randviz.check`, the three oracles, and verifying timed calls."""
