"""What each page shows, gathered in a fixed number of queries. Nothing here writes."""
