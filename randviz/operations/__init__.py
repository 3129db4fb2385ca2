"""What can be timed and checked: `Operation`, the built-in operations and the studies.

Importing these files needs only the standard library, so any interpreter with torch can time them.
"""
