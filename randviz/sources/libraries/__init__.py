"""Adapters that give each library the calling convention `f(tensor, **params)`."""
