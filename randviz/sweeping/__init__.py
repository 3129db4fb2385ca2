"""Drives worker processes through a plan and collects the Run."""
