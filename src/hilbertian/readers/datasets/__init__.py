"""Named data sets: the paper's and the demo's."""
