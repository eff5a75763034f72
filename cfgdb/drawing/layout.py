"""Places a graph's nodes in the plane, the same way every time, in work that is bounded."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

Points = NDArray[np.float64]

MAX_STRESS_NODES = 200
_PIVOTS = 30
_STRESS_STEPS = 150
_FORCE_STEPS = 200
_SPACING_STEPS = 25
_MESH = 96
_GRAVITY = 0.03


def layout(node_count: int, ends: NDArray[np.int64]) -> Points:
    """(nodes, 2), centred, with the longer axis level. Directions and self-loops are ignored."""
    ends = ends[ends[:, 0] != ends[:, 1]]
    links = sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), (node_count, node_count))
    links = ((links + links.T) > 0).astype(float)
    points = _sketch(links)
    points = (
        _by_stress(links, points) if node_count <= MAX_STRESS_NODES else _by_force(links, points)
    )
    points -= points.mean(axis=0)
    _, axes = np.linalg.eigh(points.T @ points)
    return np.asarray(points @ axes[:, ::-1])


def _hops(links: sparse.csr_array, sources: NDArray[np.int64] | None = None) -> Points:
    """Path lengths. Separate components count as a little further apart than anything else."""
    hops: Points = shortest_path(links, unweighted=True, indices=sources)
    reached = np.isfinite(hops)
    return np.where(reached, hops, 0.7 * float(hops[reached].max()) + 1)


def _sketch(links: sparse.csr_array) -> Points:
    """A start with the right overall shape: classical scaling of the hops to a few pivots."""
    count = links.shape[0]
    random = np.random.default_rng(0)
    squares = _hops(links, random.permutation(count)[:_PIVOTS]).T ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors, sizes, _ = np.linalg.svd(squares, full_matrices=False)
    points = random.normal(0, 0.05, (count, 2))  # Twins would otherwise never part.
    flat = (vectors * np.sqrt(sizes))[:, :2]
    points[:, : flat.shape[1]] += flat / (flat.std() or 1)
    return points


def _by_stress(links: sparse.csr_array, points: Points) -> Points:
    """Minimise Σ (|pᵢ − pⱼ| − hopsᵢⱼ)² / hopsᵢⱼ² by majorisation."""
    hops = _hops(links)
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solver = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1)
    for _ in range(_STRESS_STEPS):
        pushes = weights * hops / np.maximum(cdist(points, points), 1e-9)
        points = solver @ (pushes.sum(axis=1, keepdims=True) * points - pushes @ points)
    return _spaced(points, 0.55)


def _by_force(links: sparse.csr_array, points: Points) -> Points:
    """Springs on the edges against a repulsion of 1/r, which spreads a hub's leaves in a disc."""
    degrees = links.sum(axis=1)[:, None]
    points = points * np.sqrt(len(points))
    offsets = fft.fftfreq(2 * _MESH, 1 / (2 * _MESH))
    across, down = np.meshgrid(offsets, offsets, indexing="ij")
    pushes = np.stack([across, down]) / np.maximum(across**2 + down**2, 1)
    kernel = fft.rfft2(pushes.astype(np.float32))
    velocity = np.zeros_like(points)
    for step in range(_FORCE_STEPS):
        pull = links @ points - degrees * points - _GRAVITY * (points - points.mean(axis=0))
        force = (pull + _repulsion(points, kernel)) / (degrees + 1)
        velocity = 0.9 * (1 - step / _FORCE_STEPS) * velocity + 0.5 * force
        points = points + velocity
    # The mesh cannot tell apart twins that share a cell, so they may have merged.
    jitter = np.random.default_rng(0).normal(0, 0.4, points.shape)
    return _spaced(_gathered(points) + jitter, 1.8)


def _gathered(points: Points) -> Points:
    """Bring in the few stray nodes that would shrink the rest of the picture."""
    points = points - np.median(points, axis=0)
    radii = np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
    rim = np.quantile(radii, 0.95)
    drawn_in = rim * (1 + 0.25 * np.tanh((radii / rim - 1) / 0.25))
    return np.asarray(points * np.where(radii > rim, drawn_in / radii, 1))


def _repulsion(points: Points, kernel: NDArray[np.complex64]) -> Points:
    """The sum over all pairs, as a convolution on a mesh, so that it costs O(nodes)."""
    cell = np.ptp(points, axis=0).max() / (_MESH - 2)
    index, within = np.divmod((points - points.min(axis=0)) / cell, 1)
    corners = np.array([[0], [1], [2 * _MESH], [2 * _MESH + 1]])
    cells = index.astype(int) @ [2 * _MESH, 1] + corners
    x, y = within.T
    shares = np.stack([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])
    density = np.bincount(cells.ravel(), shares.ravel(), 4 * _MESH**2).reshape(2 * _MESH, -1)
    field = fft.irfft2(fft.rfft2(density.astype(np.float32)) * kernel).reshape(2, -1)
    return np.asarray((field.take(cells, axis=1) * shares).sum(axis=1).T / cell)


def _spaced(points: Points, gap: float) -> Points:
    """Nudge apart the nodes that are closer than `gap`."""
    if len(points) < 2:
        return points
    for _ in range(_SPACING_STEPS):
        distances, nearest = KDTree(points).query(points, range(2, min(len(points), 5) + 1))
        overlaps = np.maximum(gap - distances, 0) / np.maximum(distances, 1e-9)
        points = points + 0.4 * (overlaps[..., None] * (points[:, None] - points[nearest])).sum(1)
    return points
