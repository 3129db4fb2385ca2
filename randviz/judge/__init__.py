"""Pure functions from samples and counts to intervals and verdicts."""
