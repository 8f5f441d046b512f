"""Training and export. These modules need torch, from the extra `train`."""
