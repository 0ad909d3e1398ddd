"""Raising alerts, and delivering them from the outbox."""
