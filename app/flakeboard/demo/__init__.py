"""A simulated team's month, for `flakeboard demo`. Nothing here is real data."""
