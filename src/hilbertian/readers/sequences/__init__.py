"""DNA and proteins to counts of k-mers."""
