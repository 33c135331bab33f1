"""The checked settings of a run."""
