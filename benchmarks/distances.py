"""Plain distances beside scikit-learn, SciPy, SimSIMD, KernelBiome and scikit-bio.

A peer gets its input ready-made: scaled, rooted, dense or float32, as it needs. We start from
counts. Only a peer's own call is timed.
"""

import gzip
import hashlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import additive_chi2_kernel, euclidean_distances, manhattan_distances
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from benchmarks import data
from benchmarks.measure import Row, alone, measure, memory_bound_mb
from hilbertian import AlphaBeta, UniFrac, squared_distances
from hilbertian.similarities.tree import branch_matrix, parse_newick


@dataclass(frozen=True)
class Peer:
    name: str
    call: Callable  # the part that is timed
    prepare: Callable = csr_array.toarray  # from histograms to its input
    convert: Callable | None = np.asarray  # from its answer to our d², if it has one
    samples: int | None = None  # a slow peer is timed on this many
    target: float | None = None
    tolerance: float | None = 1e-10  # None: the gap is reported, not required to be small
    n_jobs: int = 1  # ours, to match the peer's


def rows() -> Iterator[Row]:
    reuters = data.reuters().counts
    dense = np.random.default_rng(0).random((2000, 512))
    with threadpool_limits(1):
        for metric, peers in _reuters_peers().items():
            yield from _beside(f"Reuters {metric}", reuters, metric, peers)
        for missing in (name for name in ("simsimd", "kernelbiome") if not find_spec(name)):
            print(f"No row for {missing}: `pip install {missing}` adds it.", file=sys.stderr)
        yield from _beside("dense chi2, 2000 × 512", dense, "chi2", [_chi2(None, 10)])
        yield _alpha_beta()
        yield _unifrac()
        for metric in ("chi2", "js"):
            yield two_cores(f"Reuters {metric}", partial(squared_distances, reuters, metric=metric))


def two_cores(work: str, distances: Callable) -> Row:
    """`distances(n_jobs=2)` against `distances(n_jobs=1)`, which must give the same bits."""

    def run(n_jobs: int) -> tuple[float, bytes]:
        result = measure(lambda: distances(n_jobs=n_jobs), runs=2)
        return result.seconds, hashlib.sha256(result.value).digest()

    (one, expected), (two, found) = run(1), run(2)
    if found != expected:
        raise AssertionError(f"{work}: two threads gave another answer than one")
    return Row(f"{work}, two cores", two, "one core", one, target=1.7, note="the same bits")


def peak_mb(work: Callable) -> float:
    """The peak memory of `work` in a process of its own, free of what the peers left behind."""
    return alone(_peak_mb, work).value  # and not the matrix, which would be sent back


def _peak_mb(work: Callable) -> float:
    return measure(work).peak_mb


def agreement(work: str, ours: np.ndarray, theirs: np.ndarray, tolerance: float | None) -> str:
    gap = np.abs(ours - theirs).max()
    if tolerance is not None and not gap <= tolerance:
        raise AssertionError(f"{work}: the answers differ by {gap:.1e}")
    return f"answers differ by at most {gap:.0e}"


def _chi2(samples: int | None, target: float) -> Peer:
    name = "scikit-learn additive_chi2_kernel"
    return Peer(name, additive_chi2_kernel, convert=np.negative, samples=samples, target=target)


def _reuters_peers() -> dict[str, list[Peer]]:
    scipy = Peer(
        "SciPy pdist",
        partial(pdist, metric="jensenshannon"),
        convert=lambda condensed: squareform(condensed) ** 2,
        samples=300,
        target=600,
    )
    manhattan = Peer(
        "scikit-learn sparse manhattan_distances",
        manhattan_distances,
        prepare=csr_array,
        convert=lambda l1: l1 / 2,
        samples=2500,
        target=20,
    )
    roots = Peer(
        "scikit-learn sparse euclidean_distances of roots",
        partial(euclidean_distances, squared=True),
        prepare=lambda P: P.sqrt() / 2,
        target=1.5,
    )
    limit = Peer("the limit: SciPy's sparse X·Xᵀ", lambda P: P @ P.T, csr_array, convert=None)
    return {
        "chi2": [_chi2(300, 600), *_kernelbiome(), limit],
        "js": [scipy, *_simsimd(), limit],
        "tv": [manhattan, limit],
        "hellinger": [roots, limit],
    }


def _simsimd() -> Iterator[Peer]:
    if find_spec("simsimd"):
        import simsimd

        # It adds an epsilon to every bin, which on sparse rows changes the value itself.
        yield Peer(
            "SimSIMD, float32",
            lambda P: simsimd.cdist(P, P, "jensenshannon", threads=1),
            prepare=lambda P: P.toarray().astype(np.float32),
            convert=np.square,
            samples=600,
            target=80,
            tolerance=None,
        )


def _kernelbiome() -> Iterator[Peer]:
    if find_spec("kernelbiome"):
        import jax
        from kernelbiome.helpers_jax import gram
        from kernelbiome.metrics_jax import d2_chisq

        # JAX has no dependable limit on its threads, so both sides get every core.
        compiled = jax.jit(lambda P: gram(d2_chisq, P, P))
        yield Peer(
            "KernelBiome, float32, all cores",
            lambda P: compiled(P).block_until_ready(),
            prepare=lambda P: jax.numpy.asarray(P.toarray(), np.float32),
            samples=128,
            tolerance=1e-4,
            n_jobs=-1,
        )


def _beside(work: str, counts: csr_array | np.ndarray, metric: str, peers: list[Peer]) -> list[Row]:
    n = counts.shape[0]
    histograms = csr_array(normalize(counts, "l1"))
    distances = partial(squared_distances, counts, metric=metric)
    # The best of three runs leaves out the one that compiles.
    threads = {peer.n_jobs for peer in peers}
    ours = {n_jobs: measure(partial(distances, n_jobs=n_jobs), runs=3) for n_jobs in threads}
    peak = peak_mb(distances)

    def row(peer: Peer) -> Row:
        mine = ours[peer.n_jobs]
        chosen = np.linspace(0, n - 1, peer.samples or n).astype(int)
        theirs = measure(partial(peer.call, peer.prepare(histograms[chosen])), runs=2)
        notes = [f"peer timed on {peer.samples} of {n} samples"] if peer.samples else []
        if peer.convert:
            part = mine.value[np.ix_(chosen, chosen)] if peer.samples else mine.value
            notes.append(agreement(work, part, peer.convert(theirs.value), peer.tolerance))
        return Row(
            work,
            mine.seconds,
            peer.name,
            theirs.seconds * (n / len(chosen)) ** 2,
            peer.target,
            peak,
            memory_bound_mb(n),
            "; ".join(notes),
        )

    return [row(peer) for peer in peers]


def _alpha_beta() -> Row:
    counts = data.webkb().counts
    js, family = (
        measure(partial(squared_distances, counts, metric=metric), runs=2).seconds
        for metric in ("js", AlphaBeta(2, 1))
    )
    note = "the target is at most 10 times the cost of JS"
    return Row("WebKB alpha2_beta1", family, "our own JS", js, target=0.1, note=note)


def _unifrac() -> Row:
    """We start from the whole tree, parsed. The peer gets it cut down to the taxa."""
    from skbio import TreeNode
    from skbio.diversity import beta_diversity

    table = pd.read_csv(data.archive("microbiome/ravel-otutable.txt"), sep="\t", index_col=0).T
    counts, taxa = table.to_numpy(), list(map(str, table.columns))
    text = gzip.decompress(data.archive("microbiome/greengenes-97.tree.gz").read_bytes()).decode()
    tips = parse_newick(text)
    ours = measure(
        lambda: squared_distances(counts, metric=UniFrac(branch_matrix(tips, taxa))), runs=3
    )
    tree = TreeNode.read([text])
    for node in tree.traverse():
        node.length = node.length or 0.0  # scikit-bio refuses the one branch without a length
    tree = tree.shear(taxa)
    theirs = measure(
        partial(beta_diversity, "weighted_unifrac", counts, taxa=taxa, tree=tree), runs=2
    )
    work = "ravel unifrac, Greengenes tree"
    note = agreement(work, ours.value, theirs.value.data, 1e-10)
    return Row(work, ours.seconds, "scikit-bio", theirs.seconds, target=10, note=note)
