"""Training RC-GNN, and explaining queries and hits with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cfgdb.engine.collection import Collection
from cfgdb.engine.frames import Explained, Frame, Output, Query
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.engine.table import StoredField
from cfgdb.explainer.explanation import Example
from cfgdb.explainer.options import ExplainerOptions
from cfgdb.graph import Graph

_GRAPHS_PER_STEP = 32


@dataclass(frozen=True, eq=False)
class TrainExplainer(Operator[Output]):
    source: Operator[Frame]
    target: StoredField
    options: ExplainerOptions

    def describe(self) -> str:
        return f"RC-GNN with a {self.options.encoder} encoder, to predict {self.target.name}"

    def run(self, context: Context) -> Output:
        frame = context.pull(self.source)
        collection, table = frame.collection, frame.collection.table
        examples = [
            Example(table.key(row), frame.view.structure(collection, row), value)
            for row in frame.rows.tolist()
            if (value := self.target.of(table.head(row))) is not None
        ]
        if missing := len(frame) - len(examples):
            context.notes.append(left_out(missing, self.target))
        figures = context.models.explainers.train(
            collection, self.target, examples, self.options, context.control
        )
        return Output.single(collection=collection.name, target=self.target.name, **figures)


def left_out(missing: int, target: StoredField) -> str:
    return f"{missing:,} graphs have no {target.name} and were left out."


@dataclass(frozen=True, eq=False)
class Queries(Operator[Frame]):
    """One row for each query. Its fields are read from the query, which may not be stored."""

    collection: Collection
    queries: Sequence[Query]

    def describe(self) -> str:
        given = sum(query.given is not None for query in self.queries)
        return f"{len(self.queries) - given:,} stored, {given:,} given"

    def why_empty(self, context: Context) -> str:
        return "The batch holds no queries."

    def run(self, context: Context) -> Frame:
        owners = np.arange(len(self.queries))
        rows = np.full(len(owners), -1)
        return Frame(context.view, context.control, self.collection, rows, self.queries, owners)


@dataclass(frozen=True, eq=False)
class Explain(Operator[Frame]):
    """The model is given a graph's structure alone, so no outcome of it can steer the answer."""

    source: Operator[Frame]
    target: StoredField
    with_hits: bool

    def describe(self) -> str:
        whose = "the queries and their hits" if self.with_hits else "the queries"
        return f"causal subgraphs of {whose}, for {self.target.name}"

    def run(self, context: Context) -> Frame:
        frame = context.pull(self.source)
        owners = np.broadcast_to(frame.owners, len(frame)).tolist()
        queries = {owner: frame.queries[owner] for owner in owners}
        graphs = [(frame.query_graph(query), query.row) for query in queries.values()]
        if self.with_hits:
            graphs += [(frame.view.graph(frame.collection, row), row) for row in frame.rows]
        explained = self._explained(context, frame.collection, graphs)
        by_owner = dict(zip(queries, explained, strict=False))
        return replace(
            frame,
            explained_queries=[by_owner[owner] for owner in owners],
            explained_hits=explained[len(queries) :],
        )

    def _explained(
        self, context: Context, collection: Collection, graphs: Sequence[tuple[Graph, int | None]]
    ) -> list[Explained]:
        explainer, table = context.models.explainers.of(context.view, collection), collection.table
        context.stats["explainer_version"] = collection.descriptor.explainer_version
        # The bank is as old as the training, so each member must still be stored as it was then.
        rows = table.find([key for key, _ in explainer.members])
        current = np.array(
            [
                row >= 0 and self.target.of(table.head(row)) == value
                for row, (_, value) in zip(rows.tolist(), explainer.members, strict=True)
            ],
            np.bool_,
        )
        if 2 * current.sum() < len(current):
            context.notes.append(
                "Most of the graphs that the explainer retrieves from have been deleted, replaced "
                "or relabelled. TRAIN EXPLAINER renews them."
            )

        explained: list[Explained] = []
        for start in range(0, len(graphs), _GRAPHS_PER_STEP):
            step = graphs[start : start + _GRAPHS_PER_STEP]
            usable = [current if own is None else current & (rows != own) for _, own in step]
            found = explainer.explain([graph.structure for graph, _ in step], usable)
            for (graph, _), explanation in zip(step, found, strict=True):
                cited = [table.head(table.row_of(each.key)) for each in explanation.evidence]
                outcomes = [(head.id, self.target.of(head)) for head in cited]
                explained.append(Explained(graph, explanation, outcomes))
            if len(graphs) > _GRAPHS_PER_STEP:
                context.control.report("Explaining", len(explained), len(graphs))
        return explained
