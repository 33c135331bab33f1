"""The grids that the paper searches. λ is a factor over the metric's σ."""

PENALTIES = (0.01, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4)
LAMBDA_FACTORS = (2.0, 1.0, 2 / 3, 1 / 2, 2 / 5, 1 / 3, 1 / 4, 1 / 5, 1 / 7, 1 / 10)
