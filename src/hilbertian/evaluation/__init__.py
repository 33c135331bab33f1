"""Splits, baselines and statistics: how well each method predicts."""
