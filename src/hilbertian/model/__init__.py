"""A saved predictor, with how to read its input."""
