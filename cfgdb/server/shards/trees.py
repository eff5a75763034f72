"""Finding one's way in a plan, on a shard and on the coordinator alike."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

from cfgdb.engine.operators.base import Operator, Tally

_Kind = TypeVar("_Kind")

Figures = dict[str, tuple[int, float]]
"""The rows and the seconds of a shard's operators, by their signatures."""


def upwards(root: Operator[Any]) -> list[Operator[Any]]:
    """Each operator once, after all of its inputs."""
    return list(dict.fromkeys(_after_inputs(root)))


def _after_inputs(operator: Operator[Any]) -> Iterator[Operator[Any]]:
    for source in operator.inputs:
        yield from _after_inputs(source)
    yield operator


def find(root: Operator[Any], kind: type[_Kind]) -> _Kind | None:
    if isinstance(root, kind):
        return root
    return next(filter(None, (find(source, kind) for source in root.inputs)), None)


def signature(operator: Operator[Any]) -> str:
    """Names an operator in two processes that have planned the same statement."""
    return f"{type(operator).__name__} of {type(getattr(operator, 'source', None)).__name__}"


def figures(tally: Tally) -> Figures:
    return {signature(op): (rows, tally.seconds.get(op, 0.0)) for op, rows in tally.rows.items()}


def replaced(root: Operator[Any], old: Operator[Any], new: Operator[Any]) -> Operator[Any]:
    if root is old:
        return new
    inputs = {name: value for name, value in vars(root).items() if isinstance(value, Operator)}
    return replace(root, **{name: replaced(each, old, new) for name, each in inputs.items()})
