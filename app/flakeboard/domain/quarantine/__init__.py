"""Quarantine, and how the failures of an upload are sorted and excused."""
