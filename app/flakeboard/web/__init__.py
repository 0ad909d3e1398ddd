"""The HTTP face of the server: pages and API."""
