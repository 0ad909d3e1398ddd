"""Hunts: which experiment to run next, and when the evidence is enough. Standard library only."""
