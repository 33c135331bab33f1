"""Models that are a sum of one curve for each bin."""
