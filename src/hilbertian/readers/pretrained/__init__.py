"""Documents and photos as vectors from a pretrained model."""
