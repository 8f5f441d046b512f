"""Defaults and limits that the API and the command line share."""

DATABASE = "dedup.db"
THRESHOLD = 0.85
MATCHES = 10
RERANKED = 20  # the nearest texts, for a query
MAX_LENGTH = 2000
MAX_FILE_BYTES = 500 << 20
REVIEW_BAND = 0.15  # how far under the threshold `check` still asks for a look
REVIEW_THRESHOLD = 0.7  # where that band starts by default, and where the score maps put it
MAX_MATCHES = 1000
PRECISION = 0.95  # for which `evaluate` suggests a threshold
MISTAKES = 10
PAGE = 50  # items, in a review
