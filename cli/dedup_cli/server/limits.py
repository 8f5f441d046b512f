"""What one request may ask for."""

BODY_BYTES = 4 << 20
BATCH = 1000  # texts, pairs, ids or verdicts; also the items of a page
MATCHES = 100
