"""Groups of duplicates, by greedy leader clustering."""
