"""Users' files: one reader for every command, and one writer."""
