"""The compiled code that works out a strip of distances. It knows no metric by name."""
