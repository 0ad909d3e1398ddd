"""The shapes that the API and its clients share. Standard library only."""
