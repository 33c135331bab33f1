"""Solvers, the search over their settings, and the fitted predictor."""
