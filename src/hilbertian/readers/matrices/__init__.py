"""Matrices of counts, in files or in memory."""
