"""Cells that each have a type: how many of each a sample has, and what they express."""
