"""From what the user typed to a validated, serialisable list of cases."""
