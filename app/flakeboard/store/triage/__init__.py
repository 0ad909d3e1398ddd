"""What people and hunts add: cases, quarantines, owners and the allow-list."""
