"""Measurements on a data folder. `docs/model.md` holds their results."""
