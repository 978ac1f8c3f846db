"""The share of pairs of rows that scores put in order, in n log n time and with no pair formed."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import dense, kernel
from cohortsift.stats.metrics import Floats, ratio


class Pairs(NamedTuple):
    """For each set of weights and each row: the weight of some other rows."""

    #: Those with a lower score; a tie counts half.
    beaten: Floats
    total: Floats


def pairs_below(standing: NDArray[Any], scores: NDArray[Any], weights: NDArray[Any]) -> Pairs:
    """For each row, the rows of strictly lower ``standing``. ``weights`` is sets by rows."""
    order, (_, place) = np.argsort(standing), np.unique(scores, return_inverse=True)
    tree, found = np.empty((2, len(place) + 1)), np.empty((2, *weights.shape))
    _count_pairs(dense(standing), order, place, dense(weights), tree[0], tree[1], found)
    return Pairs(*found)


@kernel
def _count_pairs(
    standing: Floats,
    order: NDArray[np.intp],
    place: NDArray[np.intp],
    weights: Floats,
    tree: Floats,
    tied: Floats,
    found: Floats,
) -> None:
    """Rows enter a Fenwick tree of scores, once all of their standing have been counted."""
    for each in range(len(weights)):
        for node in range(len(tree)):
            tree[node] = tied[node] = 0
        total, entered = 0.0, 0
        for row in order:
            while standing[order[entered]] < standing[row]:
                lower = order[entered]
                weight, node = weights[each, lower], place[lower] + 1
                tied[node - 1] += weight
                total, entered = total + weight, entered + 1
                while node < len(tree):
                    tree[node] += weight
                    node += node & -node
            beaten, node = tied[place[row]] / 2, place[row]
            while node:
                beaten += tree[node]
                node &= node - 1
            found[0, each, row], found[1, each, row] = beaten, total


def concordance(
    standing: NDArray[Any], scores: NDArray[Any], weights: NDArray[Any], leads: Any = 1
) -> Floats:
    """How often the row of higher standing scores higher. ``leads`` weighs the higher row.

    >>> concordance(np.array([1, 2, 2, 3]), np.array([0.1, 0.5, 0.9, 0.5]), np.ones((1, 4)))
    array([0.7])
    """
    pairs, as_upper = pairs_below(standing, scores, weights), weights * leads
    return ratio(np.vecdot(as_upper, pairs.beaten), np.vecdot(as_upper, pairs.total))


def concordance_influence(standing: NDArray[Any], scores: NDArray[Any], leads: Any = 1) -> Floats:
    """The influence function: how the concordance changes with each row's weight."""
    ones = np.ones((1, len(scores)))
    below = pairs_below(standing, scores, ones)
    above = pairs_below(-standing, -scores, ones * leads)
    in_order, total = (leads * np.array(below) + np.array(above))[:, 0]
    return ratio(in_order - ratio(in_order.sum(), total.sum()) * total, total.sum() / 2)


def variance_of(influence: Floats, groups: NDArray[np.intp] | None) -> float:
    """The infinitesimal jackknife variance, with people as the units."""
    by_person = influence if groups is None else np.bincount(groups, influence)
    return float(by_person @ by_person)
