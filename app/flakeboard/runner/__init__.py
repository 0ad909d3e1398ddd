"""Runs users' test commands, for `run` and `hunt`."""
