"""From matrices of counts to matrices of distances: the checks, and the threads."""
