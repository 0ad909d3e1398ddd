"""Destinations, and the alerts on their way to them."""
