"""What uploads bring: runs, tests, attempts, failures and attachments."""
