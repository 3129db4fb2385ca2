"""From a call to a launch: checks, keys, layouts and the plans that are kept."""
