"""Merging the neighbouring centres of a codebook into populations."""

import numpy as np
from numpy.typing import NDArray

# A cluster is an island if joining it to the next costs so many times what its own last join did.
# Within one cloud of points, Ward's successive joins differ by a factor of about two at most.
_ISLAND_GAP = 4
_LARGEST_ISLAND = 0.2  # of the centres; a larger one is cut up like any other cloud


def merge_centres(centres: NDArray, most: int) -> NDArray[np.intp]:
    """Number at most so many clusters by Ward's method, but cut no small island in pieces."""
    from scipy.cluster.hierarchy import ClusterNode, fcluster, to_tree, ward
    from scipy.spatial.distance import pdist

    if len(centres) < 2:
        return np.zeros(len(centres), np.intp)
    tree = ward(pdist(centres))
    clusters = fcluster(tree, most, "maxclust")

    def mend(node: ClusterNode, next_join: float) -> bool:
        """Make the smallest islands under `node` whole, and return whether there are any."""
        members = node.pre_order()
        is_cut = len(set(clusters[members])) > 1
        if is_cut and any([mend(node.left, node.dist), mend(node.right, node.dist)]):
            return True
        is_island = next_join > _ISLAND_GAP * node.dist
        if is_island and len(members) <= _LARGEST_ISLAND * len(centres):
            clusters[members] = clusters[members].min()
        return is_island

    mend(to_tree(tree), 0)
    return np.unique(clusters, return_inverse=True)[1]
