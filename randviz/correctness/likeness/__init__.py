"""The `like` oracle: a two-sample test against a trusted random function."""
