"""Jinja, its filters, and the words and charts that pages show."""
