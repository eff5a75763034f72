"""An alignment → its edits as JSON, in the user's node ids and labels."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from cfgdb.edits.alignment import Alignment
from cfgdb.graph import NodeId

Edit = dict[str, Any]


def script(alignment: Alignment) -> list[Edit]:
    """One entry per changed node or edge. Each can be applied once those before it have been."""
    query, hit = alignment.query.structure, alignment.hit.structure
    nodes, edges = alignment.nodes, alignment.edges
    ids = _hit_ids(alignment)
    direction = {} if query.directed == hit.directed else {"directed": hit.directed}

    edits = [{"op": "delete_edge", **query.edge_object(edge)} for edge in edges.deleted]
    edits += [{"op": "delete_node", **query.node_object(node)} for node in nodes.deleted]
    edits += [_node_change(query.node_object(a), hit.node_object(b)) for a, b in nodes.changed]
    edits += [_edge_change(query.edge_object(a), hit.edge_object(b)) for a, b in edges.changed]
    edits += [{"op": "add_node", **hit.node_object(node), "id": ids[node]} for node in nodes.added]
    for edge in edges.added:
        source, target = hit.ends[edge].tolist()
        ends = {"source": ids[source], "target": ids[target]}
        edits.append({"op": "add_edge", **hit.edge_object(edge), **ends, **direction})
    return edits


def _hit_ids(alignment: Alignment) -> dict[int, NodeId]:
    """What the script calls each hit node: its partner's id, else its own, else an unused one."""
    ours, theirs = alignment.query.structure.node_ids, alignment.hit.structure.node_ids
    ids = {partner: ours[node] for node, partner in alignment.partners.items()}
    reserved = set(ours)
    unused = _unused(reserved.union(theirs[node] for node in alignment.nodes.added))
    for node in alignment.nodes.added:
        ids[node] = next(unused) if theirs[node] in reserved else theirs[node]
    return ids


def _unused(taken: set[NodeId]) -> Iterator[NodeId]:
    """Text if any taken id is, so that ids of one type stay sortable."""
    textual = any(isinstance(node_id, str) for node_id in taken)
    for number in count():
        if (node_id := f"new{number}" if textual else number) not in taken:
            yield node_id


def _node_change(old: Edit, new: Edit) -> Edit:
    label, features = _change(old, new, "label"), _change(old, new, "features")
    return {"op": "relabel_node" if label else "set_features", "id": old["id"], **label, **features}


def _edge_change(old: Edit, new: Edit) -> Edit:
    label, weight = _change(old, new, "label"), _change(old, new, "weight", absent=1.0)
    ends = {"source": old["source"], "target": old["target"]}
    return {"op": "relabel_edge" if label else "set_weight", **ends, **label, **weight}


def _change(old: Edit, new: Edit, key: str, absent: object = None) -> Edit:
    if old.get(key, absent) == new.get(key, absent):
        return {}
    return {f"old_{key}": old.get(key), key: new.get(key)}
