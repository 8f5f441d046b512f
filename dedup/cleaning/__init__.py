"""Taking the duplicates out of a file, a list or a data frame, with no index."""
