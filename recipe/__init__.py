"""Rebuilds the bundled model from a data folder: `python -m recipe DATA`."""
