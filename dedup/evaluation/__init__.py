"""Measures a model on labelled pairs or entries."""
