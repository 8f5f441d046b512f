"""Training and export. It needs torch, from the extra `train`."""
