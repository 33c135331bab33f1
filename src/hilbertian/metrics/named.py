"""The metrics that have a name: the five of the paper, and the Euclidean baseline.

Each formula is written once, without branches. NumPy runs it on arrays, and the engines compile
the same function to vector instructions.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy import divide, log1p  # the engines rebind these two names

from hilbertian.engines.formula import Masses
from hilbertian.engines.layout import Engine, Pairs, Strip
from hilbertian.metrics.base import BinwiseMetric, Metric


@dataclass(frozen=True)
class ClosedForm(BinwiseMetric):
    """A metric whose `formula` is a static method for numba, and holds wherever x + y > 0."""

    compiles = True
    loop_cost = 0.3


class ChiSquare(ClosedForm):
    """Σ (p − q)² / (p + q)."""

    name = "chi2"
    greatest = 2.0
    sigma = math.sqrt(2) / 2
    is_fraction = True

    @staticmethod
    def formula(x: Masses, y: Masses) -> Masses:
        return divide((x - y) ** 2, x + y)


class Hellinger(ClosedForm):
    """¼ Σ (√p − √q)²."""

    name = "hellinger"
    greatest = 0.5
    sigma = math.sqrt(2) / 2
    rank_one = True

    @staticmethod
    def formula(x: Masses, y: Masses) -> Masses:
        return ((x - y) / (np.sqrt(x) + np.sqrt(y))) ** 2 / 4


class JensenShannon(ClosedForm):
    """½ Σ [p log(2p / (p + q)) + q log(2q / (p + q))]."""

    name = "js"
    greatest = math.log(2)
    sigma = math.sqrt(math.log(2)) / 2
    loop_cost = 4.0

    @staticmethod
    def formula(x: Masses, y: Masses) -> Masses:
        # Holding δ one float short of 1 keeps the logarithm finite, so that 0·log 0 is exactly 0.
        delta = np.minimum(np.abs(x - y) / (x + y), 1 - 2.0**-53)
        return (np.maximum(x, y) * log1p(delta) + np.minimum(x, y) * log1p(-delta)) / 2


class TotalVariation(ClosedForm):
    """½ Σ |p − q|."""

    name = "tv"
    greatest = 1.0
    is_minimum = True
    sigma = math.sqrt(2) / 2

    @staticmethod
    def formula(x: Masses, y: Masses) -> Masses:
        return np.abs(x - y) / 2


class Euclidean(ClosedForm):
    """Σ (p − q)². It is not ½-homogeneous, so it changes when a bin is split in two."""

    name = "euclidean"
    rank_one = True

    @staticmethod
    def formula(x: Masses, y: Masses) -> Masses:
        return (x - y) ** 2


@dataclass(frozen=True)
class Geodesic(Metric):
    """arccos²(Σ √(pq)): the squared angle between √P and √Q. It is not Hilbertian."""

    name = "geodesic"
    greatest = math.pi**2 / 4
    sigma = math.pi / 4

    def distance_engine(self, pairs: Pairs) -> Engine:
        hellinger = Hellinger().distance_engine(pairs)

        def distances(start: int, stop: int, width: int) -> Strip:
            # Hellinger's d is half the chord. Unlike arccos, arcsin keeps a small angle's digits.
            strip = hellinger(start, stop, width)
            np.arcsin(np.sqrt(strip, out=strip), out=strip)
            np.square(strip, out=strip)
            strip *= 4
            return np.minimum(strip, Geodesic.greatest, out=strip)

        return distances
