"""The database: tables and queries, by noun. Returns domain values."""
