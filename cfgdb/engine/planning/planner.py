"""From any statement to its plan."""

from dataclasses import dataclass
from typing import assert_never

from cfgdb.cfql import syntax
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.jobs import Job
from cfgdb.engine.operators import schema, writes
from cfgdb.engine.operators.concepts import ShowConcepts
from cfgdb.engine.operators.jobs import CancelJob, ShowJobs
from cfgdb.engine.parameters import Parameters
from cfgdb.engine.planning.clauses import located
from cfgdb.engine.planning.explain import plan_explain, plan_explained_search, plan_training
from cfgdb.engine.planning.pairs import plan_pairs
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.planning.search import plan_search
from cfgdb.engine.planning.select import plan_select
from cfgdb.engine.planning.updates import plan_delete, plan_update, plan_update_from
from cfgdb.engine.scope import Scope
from cfgdb.errors import Error
from cfgdb.formats.objects import to_graph
from cfgdb.graph import MoleculeOptions
from cfgdb.index.options import IndexOptions
from cfgdb.settings import Settings

WRITES = (
    syntax.Insert
    | syntax.Update
    | syntax.UpdateFrom
    | syntax.Delete
    | syntax.CreateCollection
    | syntax.DropCollection
)
"""The statements that run inside a write transaction. Fits take one only to swap."""


@dataclass(frozen=True)
class Planner:
    view: View
    parameters: Parameters
    default_collection: str | None
    settings: Settings
    job: Job

    def plan(self, command: syntax.Command) -> Plan:
        match command:
            case syntax.Search():
                collection = self.collection(command.collection)
                plan = plan_explained_search if command.explained else plan_search
                return plan(command, self.view, collection, self.parameters, self.settings)
            case syntax.Explain():
                collection = self.collection(command.collection)
                return plan_explain(command, self.view, collection, self.parameters, self.settings)
            case syntax.TrainExplainer():
                return plan_training(command, self._scope(command.collection))
            case syntax.Pairs() | syntax.Rules():
                collection = self.collection(command.collection)
                return plan_pairs(command, collection, self.parameters, self.settings)
            case syntax.Select():
                return plan_select(command, self._scope(command.collection))
            case syntax.Insert():
                return self._insert(command)
            case syntax.Update():
                return plan_update(command, self._scope(command.collection))
            case syntax.UpdateFrom():
                return plan_update_from(command, self._scope(command.collection))
            case syntax.Delete():
                return plan_delete(command, self._scope(command.collection))
            case syntax.CreateCollection(collection=name):
                if name.text in self.view.collections and not command.if_not_exists:
                    raise name.error("already_exists", f"The collection {name.text!r} exists.")
                molecules = self.parameters.options(command.options, MoleculeOptions)
                return Plan(schema.CreateCollection(name.text, molecules))
            case syntax.DropCollection(collection=name):
                if not command.if_exists:
                    self.collection(name)
                return Plan(schema.DropCollection(name.text))
            case syntax.CreateIndex():
                options = self.parameters.options(command.options, IndexOptions)
                return Plan(schema.CreateIndex(self.collection(command.collection).name, options))
            case syntax.ShowCollections():
                return Plan(schema.ShowCollections())
            case syntax.ShowIndex():
                collection = self.collection(command.collection)
                return Plan(schema.ShowIndex(collection), collection)
            case syntax.ShowConcepts():
                collection = self.collection(command.collection)
                return Plan(ShowConcepts(collection), collection)
            case syntax.ShowExplainer():
                return Plan(schema.ShowExplainer(self.collection(command.collection)))
            case syntax.ShowJobs():
                return Plan(ShowJobs(self.job.jobs))
            case syntax.CancelJob():
                return Plan(
                    CancelJob(self.job.jobs, self.parameters.text(command.id, "CANCEL JOB"))
                )
            case _:
                assert_never(command)

    def _scope(self, name: syntax.Name | None) -> Scope:
        return Scope(self.collection(name), self.parameters)

    def collection(self, name: syntax.Name | None) -> Collection:
        if name is not None:
            with located(name):
                return self.view.collection(name.text)
        if self.default_collection is not None:
            return self.view.collection(self.default_collection)
        names = sorted(self.view.collections)
        if not names:
            raise Error("not_found", "There are no collections yet. Load a file or create one.")
        if len(names) > 1:
            listed = ", ".join(map(repr, names))
            raise Error("invalid_query", f"Say which collection with IN. There are {listed}.")
        return self.view.collection(names[0])

    def _insert(self, insert: syntax.Insert) -> Plan:
        collection = self.collection(insert.collection)
        given = self.parameters.raw(insert.graphs)
        sources = given if isinstance(given, list | tuple) else [given]
        graphs = []
        for position, source in enumerate(sources):
            self.job.control.check()
            self.job.control.check()
            which = f"${insert.graphs.name}[{position}]: " if len(sources) > 1 else ""
            with located(insert.graphs, which):
                graphs.append(to_graph(source, collection.descriptor.molecules, self.settings))
        return Plan(writes.Insert(collection.name, graphs, insert.replace))
