"""The mathematics of censored times, in NumPy alone and in time that grows as n log n."""
