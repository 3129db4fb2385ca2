"""What can be profiled: dtypes, operations, implementations and studies, as plain data."""
