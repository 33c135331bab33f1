"""Input that is in memory: DataFrames, AnnData, matrices and sets of points."""
