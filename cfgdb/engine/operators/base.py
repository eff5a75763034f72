"""An operator, and the context that runs a tree of them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sized
from dataclasses import dataclass, field, fields
from time import perf_counter
from typing import Any, Generic, NamedTuple, TypeVar, cast

from cfgdb.control import Control
from cfgdb.engine.collection import View
from cfgdb.engine.explainers import Explainers
from cfgdb.engine.frames import Query
from cfgdb.engine.indexer import Indexer
from cfgdb.engine.writer import Writer
from cfgdb.index.arrays import Probe, Reals

_Result = TypeVar("_Result", bound=Sized, covariant=True)


@dataclass(frozen=True, eq=False)
class Operator(ABC, Generic[_Result]):
    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def run(self, context: "Context") -> _Result:
        """Produce the result, getting each input's with `context.pull`."""

    def why_empty(self, context: "Context") -> str | None:
        """The reason to give when this is the first operator to produce nothing."""
        return None

    @property
    def title(self) -> str:
        return type(self).__name__

    @property
    def inputs(self) -> list["Operator[Any]"]:
        values = (getattr(self, member.name) for member in fields(self))
        return [value for value in values if isinstance(value, Operator)]


class Models(NamedTuple):
    """What fits and holds the collections' learnt parts, outside any one statement."""

    indexer: Indexer
    explainers: Explainers


@dataclass(frozen=True)
class Target:
    """One query of a search, while it runs."""

    query: Query
    probe: Probe | None
    """None in an empty collection, which has no index."""
    threshold: Reals
    """One number, lowered as hits are found: no farther graph can be in the answer."""


@dataclass
class Tally:
    rows: Counter[Operator[Any]] = field(default_factory=Counter)
    seconds: dict[Operator[Any], float] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.rows.update(other.rows)
        self.counts.update(other.counts)
        for operator, seconds in other.seconds.items():
            self.seconds[operator] = self.seconds.get(operator, 0.0) + seconds


@dataclass
class Context:
    """Runs each operator once, however many others read it. A search makes one for each query."""

    view: View
    models: Models
    control: Control
    target: Target | None = None
    tally: Tally = field(default_factory=Tally)
    stats: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    empty_because: str | None = None
    _results: dict[Operator[Any], Any] = field(default_factory=dict)
    _timed: float = 0.0

    def pull(self, operator: Operator[_Result]) -> _Result:
        if operator not in self._results:
            self.control.check()
            started, timed = perf_counter(), self._timed
            result = operator.run(self)
            elapsed = perf_counter() - started
            self.tally.seconds[operator] = elapsed - (self._timed - timed)
            self._timed = timed + elapsed
            self.record(operator, result)
        return cast(_Result, self._results[operator])

    def record(self, operator: Operator[Any], result: Sized) -> None:
        """Of an operator that ran elsewhere, anything as long as its result will do."""
        self._results[operator], self.tally.rows[operator] = result, len(result)
        if not len(result):
            self.empty_because = self.empty_because or operator.why_empty(self)

    def for_target(self, target: Target) -> "Context":
        return Context(self.view, self.models, self.control, target)

    def absorb(self, finished: "Context") -> None:
        self.tally.add(finished.tally)
        self._timed += finished._timed

    @property
    def writer(self) -> Writer:
        assert isinstance(self.view, Writer)
        return self.view

    @property
    def searching(self) -> Target:
        assert self.target is not None
        return self.target
