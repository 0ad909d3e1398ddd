"""Quarantines, and the gate that excuses failures by them."""
