"""Patterns in a flake's failures that point to its cause. One module for each kind."""
