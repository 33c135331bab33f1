"""Samples that are sets of points, such as cells."""
