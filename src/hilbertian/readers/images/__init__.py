"""Photos to histograms."""
