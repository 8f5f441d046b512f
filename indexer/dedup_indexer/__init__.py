"""Records in SQL and their vectors in FAISS. Private to dedup, and ignorant of models."""
