"""Defaults and limits that the API and the command line share."""

DATABASE = "dedup.db"
THRESHOLD = 0.85
MATCHES = 10
MAX_LENGTH = 2000
