"""One module a subcommand, which it exports as `command`."""
