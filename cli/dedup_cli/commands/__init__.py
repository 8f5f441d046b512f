"""The commands, each a thin call of the public API."""
