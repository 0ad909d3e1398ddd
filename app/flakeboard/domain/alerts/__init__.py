"""What is worth an alert, who gets it, and when."""
