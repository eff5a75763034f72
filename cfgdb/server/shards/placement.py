"""Which shard holds a graph. Stored data depends on this, so it can never change."""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b


def shard_of(graph_id: str, count: int) -> int:
    return int.from_bytes(blake2b(graph_id.encode(), digest_size=8).digest()) % count


def by_shard(ids: Iterable[str], count: int) -> dict[int, list[str]]:
    placed = defaultdict(list)
    for graph_id in ids:
        placed[shard_of(graph_id, count)].append(graph_id)
    return dict(placed)
