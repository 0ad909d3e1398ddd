"""Outbound HTTP, and the formats of those who receive it."""
