"""Talks to a server on behalf of the commands."""
