"""An FAQ keeper's jobs: cleaning a file, finding conflicts and reviewing pairs."""
