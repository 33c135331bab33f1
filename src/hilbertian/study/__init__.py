"""A study as one graph of steps, which a store computes: in memory, or in the cache."""
