"""Shortest paths through a neighbour graph, by Dijkstra's method, one source to a thread.

For all pairs, a search that reaches an earlier source takes over that source's distances and goes no further
that way (Peng, Hu, Zhao and Zheng 2012), so most searches end after a few steps.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim.core.blocks import spans
from lowdim.core.compiled import kernel
from lowdim.core.progress import progress
from lowdim.core.threads import in_order

NODES_A_TASK = 2**18  # sources are grouped until a task settles about this many nodes
LINE = 8  # sources written at once, which fills most of a cache line of the result
WAVE, WAVE_TASK = 256, 32  # sources that reuse only earlier waves, so that threads change no digit
MOST_REUSED = 32  # rows for one search; farther ones spare it less than they cost to read


@kernel
def _dijkstra(
    starts: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    sources: np.ndarray,
    out: np.ndarray,
    rows: np.ndarray,
    finished: np.ndarray,
) -> None:
    """Fill these `rows` of `out`, one for each source. A `finished` node's distances are in its own row.

    A four-way heap holds each waiting node once; `slot` says where, so that its key can be lowered.
    """
    count = len(starts) - 1
    keys = np.empty(count + 4, out.dtype)
    nodes = np.empty(count + 4, np.uint32)
    slot = np.empty(count, np.int32)
    for run in range(len(sources)):
        best, reused = out[rows[run]], 0
        best[:], slot[:], keys[:] = np.inf, -1, np.inf
        best[sources[run]], keys[0], nodes[0], size = 0, 0, sources[run], 1
        while size:
            here, reached = nodes[0], keys[0]
            size -= 1
            key, node, at = keys[size], nodes[size], 0
            keys[size] = np.inf
            while 4 * at + 1 < size:
                left = 4 * at + 1
                a = left + (keys[left + 1] < keys[left])
                b = left + 2 + (keys[left + 3] < keys[left + 2])
                child = b if keys[b] < keys[a] else a
                if keys[child] >= key:
                    break
                keys[at], nodes[at] = keys[child], nodes[child]
                slot[nodes[at]], at = at, child
            if size:
                keys[at], nodes[at], slot[node] = key, node, at
            if best[here] < reached:  # a reused row has covered every path through it
                continue
            if finished[here] and reused < MOST_REUSED:
                onward = out[here]
                for other in range(count):
                    best[other] = min(best[other], reached + onward[other])
                reused += 1
                continue
            for edge in range(starts[here], starts[here + 1]):
                node, key = ends[edge], reached + lengths[edge]
                if key < best[node]:
                    best[node], at = key, slot[node]
                    if at < 0:
                        at, size = size, size + 1
                    while at and keys[(at - 1) >> 2] > key:
                        keys[at], nodes[at] = keys[(at - 1) >> 2], nodes[(at - 1) >> 2]
                        slot[nodes[at]], at = at, (at - 1) >> 2
                    keys[at], nodes[at], slot[node] = key, node, at


def _arrays(graph: csr_array, dtype: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return graph.indptr.astype(np.uint64), graph.indices.astype(np.uint32), graph.data.astype(dtype)


def geodesics(graph: csr_array, sources: np.ndarray, dtype: Any) -> np.ndarray:
    """Distances through a symmetric graph: a row for each node, a column for each source."""
    count = graph.shape[0]
    arrays, finished = _arrays(graph, dtype), np.zeros(count, bool)
    result = np.empty((count, len(sources)), dtype)

    def part(span: slice) -> None:
        found = np.empty((span.stop - span.start, count), dtype)
        _dijkstra(*arrays, sources[span], found, np.arange(len(found)), finished)
        result[:, span] = found.T

    parts = spans(len(sources), max(LINE, NODES_A_TASK // count))
    list(progress(in_order(part, parts), "Geodesics", len(parts)))
    return result


def all_geodesics(graph: csr_array) -> np.ndarray:
    """The distances between all the nodes of a symmetric graph."""
    count = graph.shape[0]
    arrays, finished = _arrays(graph, float), np.zeros(count, bool)
    result = np.empty((count, count))
    # Most paths pass through the nodes with most links, so those go first, from all over the graph.
    scattered = np.random.default_rng(0).permutation(count)
    order = scattered[np.argsort(-np.diff(graph.indptr)[scattered], kind="stable")]

    def part(sources: np.ndarray) -> None:
        _dijkstra(*arrays, sources, result, sources, finished)

    waves = [order[span] for span in spans(count, WAVE)]
    for wave in progress(waves, "Geodesics", len(waves)):
        list(in_order(part, [wave[span] for span in spans(len(wave), WAVE_TASK)]))
        finished[wave] = True
    return result
