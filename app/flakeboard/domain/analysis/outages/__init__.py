"""Uploads whose failures say nothing about the tests that failed. `search.py` decides which."""
