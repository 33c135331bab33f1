"""The steps from a sample's values to the measure that a metric compares."""
