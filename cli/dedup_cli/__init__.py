"""The `dedup` command. Each command is a thin call of the public API."""
