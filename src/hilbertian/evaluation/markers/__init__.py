"""Markers: a test of each bin, which allows for subjects and nuisance columns."""
