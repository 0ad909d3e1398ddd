"""The steps of `run` and `upload`: execute, upload, repeat new tests, gate, and report."""
