"""Encoding, reranking and nearest-neighbour search on a Ray cluster."""
