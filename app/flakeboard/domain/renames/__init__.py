"""Tests under a new name: finding them, and joining their histories."""
