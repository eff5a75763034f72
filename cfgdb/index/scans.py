"""The paper's two indices (Definition 3 of CF-GDB), scanned with faiss.

They rank candidates and certify nothing: see docs/method.md. Rows are filtered before they get
here, because faiss on a GPU ignores selectors.
"""

import faiss
import numpy as np

from cfgdb.index.arrays import Bags, Counts, Flag, Positions, Probe, Vectors, kernel
from cfgdb.index.snapshot import Index
from cfgdb.index.threads import one_thread


def scan_cdi(index: Index, probe: Probe, rows: Positions, keep: int) -> Positions:
    """The `keep` rows nearest by the L1 distance between concept histograms."""
    if len(rows) <= keep:
        return rows
    return _nearest(*_histograms(index, probe, rows), faiss.METRIC_L1, rows, keep)


def scan_csi(index: Index, probe: Probe, rows: Positions, keep: int) -> Positions:
    """The `keep` rows nearest by the L2 distance between the means of their nodes' centroids."""
    if len(rows) <= keep:
        return rows
    query, stored = (
        histograms / histograms.sum(axis=1, keepdims=True) @ index.codebook.centroids
        for histograms in _histograms(index, probe, rows)
    )
    return _nearest(query, stored, faiss.METRIC_L2, rows, keep)


def nearest_in_size(bags: Bags, probe: Probe, rows: Positions, keep: int) -> Positions:
    gaps = np.abs(bags.node_counts[rows] - probe.node_count)
    widest = np.bincount(gaps).cumsum().searchsorted(keep)
    nearest: Positions = np.concatenate([rows[gaps < widest], rows[gaps == widest]])[:keep]
    return nearest


@one_thread(faiss.omp_get_max_threads, faiss.omp_set_num_threads)
def _nearest(query: Vectors, stored: Vectors, metric: int, rows: Positions, keep: int) -> Positions:
    _, found = faiss.knn(query, stored, keep, metric)
    chosen: Positions = rows[np.sort(found[0])]
    return chosen


def _histograms(index: Index, probe: Probe, rows: Positions) -> tuple[Vectors, Vectors]:
    width = len(index.codebook.centroids)
    query = np.bincount(probe.concepts, probe.counts, width).astype(np.float32)
    return query[None], concept_histograms(index.bags, index.concepts, rows, width)


@kernel
def concept_histograms(bags: Bags, concepts: Counts, rows: Positions, width: int) -> Vectors:
    histograms = np.zeros((len(rows), width), np.float32)
    for position, row in enumerate(rows):
        for item in range(bags.starts[row], bags.starts[row + 1]):
            histograms[position, concepts[bags.entries[item]]] += bags.counts[item]
    return histograms


@kernel
def has_concept(bags: Bags, concepts: Counts, rows: Positions, concept: int) -> Flag:
    found = np.zeros(len(rows), np.bool_)
    for position, row in enumerate(rows):
        for item in range(bags.starts[row], bags.starts[row + 1]):
            found[position] |= concepts[bags.entries[item]] == concept
    return found
