"""What the probe saw tests do, and which of it they should not."""
