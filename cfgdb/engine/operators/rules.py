"""The changes that recur among counterfactual pairs."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from cfgdb.edits.change import rule
from cfgdb.engine.columns import sort_key
from cfgdb.engine.differences import alignments
from cfgdb.engine.frames import Frame, Output
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.engine.table import StoredField
from cfgdb.graph import Value
from cfgdb.results import Row
from cfgdb.storage.records import Head

_EXAMPLES = 3
_PAIRS_PER_STEP = 64


class _Instance(NamedTuple):
    """A pair, turned so that its change reads from `before` to `after`."""

    before: Head
    after: Head


@dataclass(frozen=True, eq=False)
class Rules(Operator[Output]):
    pairs: Operator[Frame]
    outcome: StoredField
    limit: int | None

    def describe(self) -> str:
        which = "all" if self.limit is None else f"the {self.limit:,} commonest"
        return f"{which} changes that two or more pairs share"

    def why_empty(self, context: Context) -> str:
        if self.limit == 0:
            return "LIMIT is 0."
        return f"No change recurs among the {len(context.pull(self.pairs)):,} pairs."

    def run(self, context: Context) -> Output:
        pairs = context.pull(self.pairs)
        context.stats["pairs"] = len(pairs)
        molecules = pairs.collection.descriptor.molecules
        changes, distinct_pairs = defaultdict(list), defaultdict(set)
        for start in range(0, len(pairs), _PAIRS_PER_STEP):
            index = pairs.collection.fitted_index
            step = pairs.take(np.arange(start, min(start + _PAIRS_PER_STEP, len(pairs))))
            for alignment, *rows in zip(alignments(step), step.owners, step.rows, strict=True):
                old, new = rule(alignment, molecules)
                distinct_pairs[frozenset((old, new))].add(frozenset(map(index.signature, rows)))
                query, hit = Head.of(alignment.query), Head.of(alignment.hit)
                if old < new:
                    changes[old, new].append(_Instance(query, hit))
                elif new < old:
                    changes[new, old].append(_Instance(hit, query))
            context.control.report("Comparing pairs", start + len(step), len(pairs))
        # Copies of one pair of graphs do not make a change recur.
        rules = [
            self._summary(*sides, seen)
            for sides, seen in changes.items()
            if len(distinct_pairs[frozenset(sides)]) > 1
        ]
        rules.sort(key=lambda row: (-row["count"], row["against"], row["change"]))
        return Output(["change", "count", "effect", "against", "examples"], rules[: self.limit])

    def _summary(self, old: str, new: str, instances: list[_Instance]) -> Row:
        """The change is written in the direction in which most of its pairs' outcomes rise."""
        of = self.outcome.of
        rises = [sort_key(of(before)) < sort_key(of(after)) for before, after in instances]
        if 2 * sum(rises) < len(rises):
            return self._summary(
                new, old, [_Instance(after, before) for before, after in instances]
            )
        agreeing = [pair for pair, rose in zip(instances, rises, strict=True) if rose]
        moves = [(of(before), of(after)) for before, after in instances]
        return {
            "change": f"{old} → {new}",
            "count": len(instances),
            "effect": f"{self.outcome.name} {_effect(moves)}",
            "against": len(instances) - len(agreeing),
            "examples": [[before.id, after.id] for before, after in agreeing[:_EXAMPLES]],
        }


def _effect(moves: list[tuple[Value, Value]]) -> str:
    """The mean shift of a quantity, or else the commonest rise from one class to another."""
    shifts = [b - a for a, b in moves if isinstance(a, int | float) and isinstance(b, int | float)]
    values = {value for move in moves for value in move}
    if len(shifts) == len(moves) and len(values) > 2:
        return f"{fmean(shifts):+.3g} on average"
    rising = Counter(move for move in moves if sort_key(move[0]) < sort_key(move[1]))
    (((before, after), _),) = rising.most_common(1)
    return f"{before} → {after}"
