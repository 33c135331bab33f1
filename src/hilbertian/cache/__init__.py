"""Content-addressed HDF5 files that are written once, whole or not at all."""
