"""The samplers, a file for each law: its signature, its checks and its formula."""
