"""Rows and groups for SELECT, and examples for TRAIN EXPLAINER."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cfgdb.engine.operators import explain
from cfgdb.engine.operators.base import Context
from cfgdb.engine.operators.relational import Group, Limit, Sort
from cfgdb.engine.table import StoredField
from cfgdb.server.shards.grouping import merged_groups
from cfgdb.server.shards.operators.base import Found, Scatter, account
from cfgdb.server.shards.sampling import within_budget
from cfgdb.server.shards.trees import find


@dataclass(frozen=True, eq=False)
class ScatterRows(Scatter):
    columns: int

    merging = "merged by any sort keys, and then in stored order"

    def run(self, context: Context) -> Found:
        limit, sort = find(self.source, Limit), find(self.source, Sort)
        offset, count = (limit.offset, limit.count) if limit else (0, None)
        most = len(self.view.collection(self.name).table) if count is None else count
        if most > self.settings.max_result_rows:  # So that too many are refused before they come.
            most = self._count(context, self.ask_all("select", most=0), limit)
        replies = self.ask_all("select", most=offset + most)
        self._count(context, replies, limit)

        keys, ids = ([item for each in replies for item in each[part]] for part in ("keys", "ids"))
        order = np.argsort(keys).tolist()
        if sort:
            columns = zip(*(reply["values"] for reply in replies), strict=True)
            order = sort.ordered(order, [[v for part in parts for v in part] for parts in columns])
        return Found([ids[at] for at in order[offset:][:count]])

    def _count(self, context: Context, replies: list[Any], limit: Limit | None) -> int:
        below = limit.source if limit else self.source
        account(context, below, replies)
        answer = range(context.tally.rows[below])
        if limit:
            answer = answer[limit.offset :][: limit.count]
            context.record(limit, answer)
        self.settings.enforce("max_result_rows", len(answer), "rows in the answer")
        self.settings.enforce("max_result_cells", len(answer) * self.columns, "cells in the answer")
        return len(answer)


@dataclass(frozen=True, eq=False)
class ScatterGroups(Scatter):
    source: Group

    merging = "whose partial groups are merged"

    def run(self, context: Context) -> Found:
        group, replies = self.source, self.ask_all("groups")
        account(context, group.source, replies)
        partial = [each for reply in replies for each in reply["groups"]]
        context.tally.rows[group] = len(partial)
        ids, aggregates = merged_groups(group, partial)
        return Found(ids, aggregates=aggregates, is_total=not group.keys)


@dataclass(frozen=True, eq=False)
class ScatterExamples(Scatter):
    target: StoredField
    seed: int

    merging = "for as many graphs as training holds, from each class alike"

    def run(self, context: Context) -> Found:
        replies = self.ask_all("examples", target=self.target, seed=self.seed)
        account(context, self.source, replies)
        if missing := sum(reply["missing"] for reply in replies):
            context.notes.append(explain.left_out(missing, self.target))
        examples = [example for reply in replies for example in reply["examples"]]
        return Found([graph_id for graph_id, _, _ in within_budget(examples, self.seed)])
