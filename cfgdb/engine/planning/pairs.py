"""COUNTERFACTUAL PAIRS and COUNTERFACTUAL RULES."""

from dataclasses import replace

from cfgdb.cfql import syntax, walk
from cfgdb.cfql.defaults import default_outputs
from cfgdb.engine.collection import Collection
from cfgdb.engine.expressions import Compiler
from cfgdb.engine.fields import HIT_DETAILS
from cfgdb.engine.operators.pairs import ClosestPairs
from cfgdb.engine.operators.relational import Scan
from cfgdb.engine.operators.rules import Rules
from cfgdb.engine.parameters import Parameters
from cfgdb.engine.planning.clauses import conjuncts, filtered
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.planning.search import outcome_and_gap, reach, returned
from cfgdb.engine.scope import Scope
from cfgdb.settings import Settings

RULE_PAIRS = 1000
"""How many of the closest pairs rules are drawn from, unless WITHIN says which."""


def plan_pairs(
    statement: syntax.Pairs | syntax.Rules,
    collection: Collection,
    parameters: Parameters,
    settings: Settings,
) -> Plan:
    scope = Scope(collection, parameters, queries=(), details=HIT_DETAILS)
    pairs = closest_pairs(statement, scope, settings)
    if isinstance(statement, syntax.Rules):
        sample = replace(pairs, limit=RULE_PAIRS if pairs.within is None else None)
        return Plan(Rules(sample, pairs.outcome, pairs.limit), collection, {"exact": True})

    outputs = statement.outputs or default_outputs(statement, is_batch=False)
    return Plan(returned(pairs, outputs, scope, with_query=True), collection, {"exact": True})


def closest_pairs(
    statement: syntax.Pairs | syntax.Rules, scope: Scope, settings: Settings
) -> ClosestPairs:
    outcome, gap = outcome_and_gap(statement.outcome, scope)
    limit, within = reach(statement.limit, statement.within, scope.parameters)
    terms = list(conjuncts(statement.where)) if statement.where else []
    mutual = [term for term in terms if _reads_query(term)]
    own = tuple(term for term in terms if not _reads_query(term))
    return ClosestPairs(
        filtered(Scan(scope.collection), syntax.And(own) if own else None, scope),
        outcome,
        gap,
        [Compiler(scope).condition(term) for term in mutual],
        limit,
        within,
        settings,
    )


def _reads_query(term: syntax.Expression) -> bool:
    return any(isinstance(node, syntax.Field) and node.of_query for node in walk(term))
