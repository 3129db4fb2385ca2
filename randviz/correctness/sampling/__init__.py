"""The `law` oracle: draws or loads samples, has them counted, and has the counts judged."""
