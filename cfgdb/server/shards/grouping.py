"""GROUP BY in two halves: each shard's partial groups, and their merger."""

from collections.abc import Iterable, Sequence
from typing import Any

from cfgdb.cfql import syntax
from cfgdb.engine.aggregates import AGGREGATES, condensed, mean, numbers_in, total
from cfgdb.engine.columns import Column
from cfgdb.engine.frames import Frame
from cfgdb.engine.operators.relational import Group
from cfgdb.graph import Value

PartialGroup = Sequence[Any]
"""The row key and the id of a group's first graph, its keys, and a part of each aggregate."""


def partial_groups(group: Group, frame: Frame) -> list[PartialGroup]:
    if not len(frame):
        return []
    table, rows = frame.collection.table, frame.rows.tolist()
    arguments = [
        (aggregate.function, argument.evaluate(frame).to_list(len(frame)))
        for aggregate, argument in group.aggregates.items()
    ]

    def part(function: str, values: list[Value], members: list[int]) -> object:
        known = [values[at] for at in members if values[at] is not None]
        if function in ("sum", "avg"):
            return condensed(numbers := numbers_in(known)), len(numbers)
        result = AGGREGATES[function](known)
        if function == "count" or result is None:
            return result
        # 1, 1.0 and true are equal, and the first of them in the whole collection is the answer.
        return table.key(rows[next(at for at in members if values[at] == result)]), result

    return [
        (
            table.key(rows[members[0]]),
            table.head(rows[members[0]]).id,
            keys,
            [part(*argument, members) for argument in arguments],
        )
        for keys, members in group.groups(frame).items()
    ]


def merged_groups(
    group: Group, partial: Iterable[PartialGroup]
) -> tuple[list[str], dict[syntax.Aggregate, Column]]:
    """The id of each group's first graph, and the aggregates. Without keys there is no id."""
    ids: dict[tuple[Value, ...], str] = {}
    parts: dict[tuple[Value, ...], list[Any]] = {} if group.keys else {(): []}
    for _, graph_id, keys, own in sorted(partial, key=lambda each: each[0]):
        ids.setdefault(tuple(keys), graph_id)
        parts.setdefault(tuple(keys), []).append(own)
    aggregates = {
        aggregate: Column.of(
            [_merged(aggregate.function, [own[at] for own in each]) for each in parts.values()]
        )
        for at, aggregate in enumerate(group.aggregates)
    }
    return list(ids.values()) if group.keys else [], aggregates


def _merged(function: str, parts: list[Any]) -> Value:
    if function == "count":
        return int(sum(parts))
    if function in ("min", "max"):
        return AGGREGATES[function]([value for _, value in sorted(filter(None, parts))])
    numbers = [number for terms, _ in parts for number in terms]
    return total(numbers) if function == "sum" else mean(numbers, sum(count for _, count in parts))
