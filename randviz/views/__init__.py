"""Figures, tables and the report, each a function of a Run."""
