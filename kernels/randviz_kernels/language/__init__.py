"""The formula language: what a kernel computes, written once and lowered to each target."""
