"""Counts to the measures that a metric compares, fitted on training samples alone."""
