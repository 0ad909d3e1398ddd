"""Pure rules: no I/O, and the time is an argument."""
