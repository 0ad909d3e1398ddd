"""GitHub and GitLab, as the commands use them: past runs to import, and a comment to keep."""
