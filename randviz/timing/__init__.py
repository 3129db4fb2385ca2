"""Timers, the buffers that calls run on, ceilings, and the statistics of timings."""
