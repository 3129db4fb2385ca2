"""The two targets. Each is imported at its first use, by `runtime.targets`."""
