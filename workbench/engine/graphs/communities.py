"""Communities of high modularity, by Leiden's or Louvain's method."""

import numpy as np

from workbench.engine.columns.kernels import kernel, prefetch, signed, unsigned
from workbench.engine.graphs import moves
from workbench.engine.graphs.adjacency import ADJACENCY, NO_AMOUNTS, Adjacency, group, simplify
from workbench.engine.graphs.components import weak_components
from workbench.engine.graphs.network import Network
from workbench.engine.jobs import current_job

# Leiden starts again from its own result: twice on any graph, and more often where that is cheap.
FEWEST_ROUNDS, MOST_ROUNDS, EDGES_IN_ALL_ROUNDS = 2, 10, 50_000
MEMBERS_AHEAD = 4


def communities(
    network: Network, weights: np.ndarray | None, method: str, resolution: float, seed: int
) -> tuple[np.ndarray, float]:
    """A label for each vertex, and their modularity. Each community is connected."""
    size = len(network)
    labels = np.arange(size, dtype=np.uint32)
    weights = np.ones(len(network.sources)) if weights is None else weights
    if not weights.any():
        return labels, 0.0
    weights = weights / weights.sum()
    volumes = np.stack(network.totals(weights), axis=1)
    if not network.directed:
        volumes[:] = volumes.mean(axis=1, keepdims=True)
    volumes *= np.sqrt(resolution)
    if not weights.all():
        kept = weights > 0
        ends, weights = (network.sources[kept], network.targets[kept]), weights[kept]
        network = Network(network.ids, *ends, weights, None, network.directed)
    ties = simplify(network.adjacency("any", weights), adding=True)

    random = np.random.default_rng(seed)
    rounds = min(max(EDGES_IN_ALL_ROUNDS // len(weights), FEWEST_ROUNDS), MOST_ROUNDS)
    for done in range(rounds if method == "leiden" else 1):
        current_job().report("Finding communities", done / rounds)
        labels = _climb(ties, volumes, labels, random, refining=method == "leiden")

    # Parting what is not connected can only raise the modularity.
    inside = labels[network.sources] == labels[network.targets]
    labels = weak_components(size, network.sources[inside], network.targets[inside])
    leaving, entering = moves.sum_volumes(volumes, labels, size).T
    return labels, float(weights[inside].sum() - (leaving * entering).sum())


def _climb(
    ties: Adjacency,
    volumes: np.ndarray,
    labels: np.ndarray,
    random: np.random.Generator,
    *,
    refining: bool,
) -> np.ndarray:
    """Move vertices, then groups of them as one, and so on until no group grows."""
    groups = np.arange(len(labels), dtype=np.uint32)
    while True:
        order = random.permutation(len(labels)).astype(np.uint32)
        moves.move(ties, volumes, labels, order)
        labels, count = _renumber(labels)
        if count == len(labels):
            return labels[groups]
        parts = labels
        if refining:
            refined, refined_count = _renumber(moves.refine(ties, volumes, labels, order))
            if refined_count < len(labels):
                parts, count = refined, refined_count
        part_labels = np.empty(count, np.uint32)
        part_labels[parts] = labels
        ties, volumes = _contract(ties, parts, count), moves.sum_volumes(volumes, parts, count)
        labels, groups = part_labels, parts[groups]


def _renumber(labels: np.ndarray) -> tuple[np.ndarray, int]:
    used = np.zeros(len(labels), bool)
    used[labels] = True
    numbers = np.cumsum(used, dtype=np.uint32)
    return numbers[labels] - np.uint32(1), int(numbers[-1])


@kernel(f"int64({moves.TIES}, uint32[::1], int64[::1], uint32[::1], float64[::1], {ADJACENCY})")
def _sum_ties(
    ties: tuple,
    parts: np.ndarray,
    member_offsets: np.ndarray,
    members: np.ndarray,
    sums: np.ndarray,
    new_offsets: np.ndarray,
    new_neighbours: np.ndarray,
    new_weights: np.ndarray,
) -> int:
    offsets, neighbours, weights = ties
    kept, last = 0, len(members) - 1
    for part in range(len(sums)):
        sums[part] = 1  # so that ties inside the part are never taken for a new neighbour
        for at in range(member_offsets[part], member_offsets[part + 1]):
            prefetch(signed(offsets.ctypes.data) + 8 * members[min(at + 2 * MEMBERS_AHEAD, last)])
            coming = offsets[members[min(at + MEMBERS_AHEAD, last)]]
            prefetch(signed(neighbours.ctypes.data) + 4 * coming)
            prefetch(signed(weights.ctypes.data) + 8 * coming)
            for edge in range(unsigned(offsets[members[at]]), unsigned(offsets[members[at] + 1])):
                other = new_neighbours[unsigned(kept)] = parts[neighbours[edge]]
                kept += signed(sums[other] == 0)
                sums[other] += weights[edge]
        for place in range(unsigned(new_offsets[part]), unsigned(kept)):
            new_weights[place], sums[new_neighbours[place]] = sums[new_neighbours[place]], 0
        new_offsets[part + 1], sums[part] = kept, 0
    return kept


def _contract(ties: Adjacency, parts: np.ndarray, count: int) -> Adjacency:
    """The ties between parts."""
    members = group(count, parts, np.arange(len(parts), dtype=np.uint32), NO_AMOUNTS)
    offsets = np.zeros(count + 1, np.int64)
    neighbours, weights = np.empty_like(ties.neighbours), np.empty_like(ties.amounts)
    kept = _sum_ties(
        tuple(ties), parts, *members[:2], np.zeros(count), offsets, neighbours, weights
    )
    return Adjacency(offsets, neighbours[:kept], weights[:kept])
