"""An FAQ keeper's jobs: finding conflicts, reviewing, deciding and merging."""
