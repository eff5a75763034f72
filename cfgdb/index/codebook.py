"""The fitted part of an index: an encoder and the concepts of its embeddings (Eq. 1 of CF-GDB)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import faiss
import numpy as np
import safetensors.numpy

from cfgdb.control import Control
from cfgdb.graph import Structure
from cfgdb.index.arrays import Counts, Vectors, kernel, on_grid
from cfgdb.index.calibration import Nodes, fit_penalties
from cfgdb.index.encoders import Embeddings, Encoder, Sample, Weights, chunks, encoder_class
from cfgdb.index.lookup import distinct
from cfgdb.index.options import PENALTY_NAMES, IndexOptions
from cfgdb.index.threads import one_thread


@dataclass(frozen=True)
class Codebook:
    options: IndexOptions
    """With the penalties that Δ uses, whether given or fitted."""
    weights: Weights
    centroids: Vectors

    @classmethod
    def fit(
        cls,
        sample: Sample,
        options: IndexOptions,
        device: str,
        control: Control,
    ) -> Self:
        kind = encoder_class(options.encoder)
        weights = kind.fit(sample, options, device, control)
        control.report("Finding concepts", 0, 1)
        centroids = _cluster(map(kind(weights).encode, chunks(sample.structures)), options)
        control.report("Finding concepts", 1, 1)
        codebook = cls(options, weights, centroids)
        if options.penalties == "paper":
            return codebook
        penalties = fit_penalties(sample.structures, codebook._nodes_of, options.seed, control)
        return replace(codebook, options=options.with_fitted(penalties.tolist()))

    @classmethod
    def from_bytes(cls, options: IndexOptions, stored: bytes) -> Self:
        weights = safetensors.numpy.load(stored)
        centroids = weights.pop("centroids")
        if options.penalties == "fitted":
            options = options.with_fitted(weights.pop("penalties").tolist())
        return cls(options, weights, centroids)

    def to_bytes(self) -> bytes:
        arrays = self.weights | {"centroids": self.centroids}
        if self.options.penalties == "fitted":
            arrays["penalties"] = np.array([getattr(self.options, name) for name in PENALTY_NAMES])
        return safetensors.numpy.save(arrays)

    @cached_property
    def _encoder(self) -> Encoder:
        return encoder_class(self.options.encoder)(self.weights)

    def encode(self, structures: Sequence[Structure]) -> Iterator[Embeddings]:
        """The embeddings of all nodes in order, a few graphs at a time."""
        return (self._encoder.encode(chunk) for chunk in chunks(structures))

    def concepts_of(self, embeddings: Vectors) -> Counts:
        """The nearest centroid, and the first of equals. On the grid, this arithmetic is exact."""
        return _nearest_centroids(embeddings, self.centroids)

    def _nodes_of(self, structure: Structure) -> Nodes:
        embeddings = self._encoder.encode([structure]).by_node
        return Nodes(embeddings, self.concepts_of(embeddings))


def as_keys(embeddings: Vectors) -> list[bytes]:
    """Each embedding as the bytes of its float16 form, which loses nothing."""
    halves = embeddings.astype("<f2")
    keys: list[bytes] = halves.view(f"V{2 * halves.shape[1]}").ravel().tolist()
    return keys


@kernel
def _nearest_centroids(embeddings: Vectors, centroids: Vectors) -> Counts:
    concepts = np.empty(len(embeddings), np.int32)
    distances = np.empty(len(centroids), np.float32)
    for node in range(len(embeddings)):
        for concept in range(len(centroids)):
            distance = np.float32(0)
            for axis in range(centroids.shape[1]):
                gap = embeddings[node, axis] - centroids[concept, axis]
                distance += gap * gap
            distances[concept] = distance
        concepts[node] = distances.argmin()
    return concepts


@one_thread(faiss.omp_get_max_threads, faiss.omp_set_num_threads)
def _cluster(sample: Iterable[Embeddings], options: IndexOptions) -> Vectors:
    """K-means over the distinct embeddings, each weighted by how many nodes have it."""
    parts = list(sample)
    rows, vectors = distinct(np.concatenate([part.vectors for part in parts]))
    repeats = np.bincount(rows, np.concatenate([np.bincount(part.rows) for part in parts]))
    order = np.array(as_keys(vectors)).argsort()  # So that the order of nodes does not matter.
    vectors, repeats = vectors[order], repeats[order]
    if len(vectors) <= options.concepts:
        return vectors
    # Starting from embeddings drawn by their weight puts centroids where the nodes are.
    start = np.random.default_rng(options.seed).choice(
        vectors, options.concepts, replace=False, p=repeats / repeats.sum()
    )
    means = faiss.Kmeans(
        vectors.shape[1],
        options.concepts,
        niter=20,
        seed=options.seed,
        min_points_per_centroid=1,
        max_points_per_centroid=1024,
    )
    means.train(vectors, weights=repeats.astype(np.float32), init_centroids=start)
    return on_grid(means.centroids)
