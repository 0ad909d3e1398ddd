"""Who owns a test, by the repository's CODEOWNERS."""
