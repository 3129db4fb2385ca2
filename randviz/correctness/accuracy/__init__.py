"""The `reference` oracle: a result's error, in units in the last place."""
