"""The model: what it reads, its network, its files, and how it runs."""
