"""TRAIN EXPLAINER, EXPLAIN and EXPLAIN COUNTERFACTUAL OF."""

from dataclasses import replace

from cfgdb.cfql import quote_name, syntax
from cfgdb.cfql.defaults import default_outputs
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.explanation_fields import EXPLAINED_GRAPH_DETAILS, EXPLAINED_HIT_DETAILS
from cfgdb.engine.expressions import Compiler
from cfgdb.engine.operators.explain import Explain, Queries, TrainExplainer
from cfgdb.engine.operators.relational import Project, Scan
from cfgdb.engine.parameters import Parameters
from cfgdb.engine.planning.clauses import expanded, filtered, projected
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.planning.queries import resolve_queries
from cfgdb.engine.planning.search import plan_search
from cfgdb.engine.scope import Scope
from cfgdb.engine.table import StoredField
from cfgdb.errors import Error
from cfgdb.explainer.options import ExplainerOptions
from cfgdb.settings import Settings


def plan_training(statement: syntax.TrainExplainer, scope: Scope) -> Plan:
    options = scope.parameters.options(statement.options, ExplainerOptions)
    written = next((each for each in statement.options if each.name == "target"), statement)
    name = options.target.removeprefix("properties.")
    field = syntax.Field(name, name != options.target, line=written.line, column=written.column)
    rows = filtered(Scan(scope.collection), statement.where, scope)
    return Plan(TrainExplainer(rows, scope.stored(field), options), scope.indexed)


def plan_explain(
    statement: syntax.Explain,
    view: View,
    collection: Collection,
    parameters: Parameters,
    settings: Settings,
) -> Plan:
    target = _target(collection)
    queries, is_batch = resolve_queries(statement.source, view, collection, parameters, settings)
    scope = Scope(collection, parameters, queries, EXPLAINED_GRAPH_DETAILS)
    outputs = statement.outputs or default_outputs(statement, is_batch)
    listed = expanded(outputs, scope, ["query"] * is_batch + ["prediction", "probability"])
    explained = Explain(Queries(collection, queries), target, with_hits=False)
    return Plan(projected(explained, listed, scope, Compiler(scope, "queries")), scope.indexed)


def plan_explained_search(
    statement: syntax.Search,
    view: View,
    collection: Collection,
    parameters: Parameters,
    settings: Settings,
) -> Plan:
    target = _target(collection)
    plan = plan_search(statement, view, collection, parameters, settings, EXPLAINED_HIT_DETAILS)
    assert isinstance(plan.root, Project)
    explained = Explain(plan.root.source, target, with_hits=True)
    return replace(plan, root=replace(plan.root, source=explained))


def _target(collection: Collection) -> StoredField:
    target = collection.descriptor.explainer_target
    if target is None:
        statement = f"TRAIN EXPLAINER ON {quote_name(collection.name)}"
        raise Error("not_found", f"{collection.name!r} has no explainer yet. Run: {statement}")
    return StoredField(*target)
