"""Carries out a hunt's experiments with real processes. The decisions are in `domain.hunts`."""
