"""Turns the bytes of JUnit reports into attempts."""
