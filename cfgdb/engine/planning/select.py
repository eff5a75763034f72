"""SELECT: scan → filter → group → sort → limit → project."""

from collections.abc import Sequence

from cfgdb.cfql import children, syntax, unparse, walk
from cfgdb.engine.expressions import Compiler
from cfgdb.engine.matches import marked_picture
from cfgdb.engine.operators.relational import Group, Limit, Scan, Sort
from cfgdb.engine.planning.clauses import conjuncts, expanded, filtered, projected
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.scope import Scope


def plan_select(select: syntax.Select, scope: Scope) -> Plan:
    if select.where:
        picture = marked_picture(list(conjuncts(select.where)), scope.parameters)
        scope.details = {**scope.details, "picture": picture}
    outputs = expanded(select.outputs, scope)
    keys = [_resolved(key, outputs) for key in select.group_by]
    orderings = [(_resolved(by.expression, outputs), by.descending) for by in select.order_by]
    results = [output.expression for output in outputs] + [key for key, _ in orderings]
    aggregates = [n for result in results for n in walk(result) if isinstance(n, syntax.Aggregate)]

    rows = filtered(Scan(scope.collection), select.where, scope)
    compiler = Compiler(scope)
    if keys or aggregates:
        arguments = {
            aggregate: (
                compiler.number if aggregate.function in ("sum", "avg") else compiler.compile
            )(aggregate.argument or syntax.Literal(1))
            for aggregate in aggregates
        }
        rows = Group(rows, [compiler.compile(key) for key in keys], arguments)
        compiler = Compiler(scope, "groups")
        for result in results:
            _check_grouped(result, keys)
    if orderings:
        rows = Sort(rows, [(compiler.compile(key), descending) for key, descending in orderings])
    if select.limit or select.offset:
        count = scope.parameters.count
        limit = count(select.limit, "LIMIT") if select.limit else None
        rows = Limit(rows, limit, count(select.offset, "OFFSET") if select.offset else 0)
    return Plan(projected(rows, outputs, scope, compiler), scope.indexed)


def _resolved(key: syntax.Expression, outputs: Sequence[syntax.Output]) -> syntax.Expression:
    """As in SQL, a key may give an output's name or its position."""
    if isinstance(key, syntax.Literal) and type(key.value) is int:
        if not 1 <= key.value <= len(outputs):
            raise key.error("invalid_query", f"The fields are numbered from 1 to {len(outputs)}.")
        return outputs[key.value - 1].expression
    return next((out.expression for out in outputs if key == syntax.Field(out.name)), key)


def _check_grouped(expression: syntax.Expression, keys: Sequence[syntax.Expression]) -> None:
    if expression in keys or isinstance(expression, syntax.Aggregate):
        return
    if isinstance(expression, syntax.Field | syntax.HasConcept | syntax.ContainsSmarts):
        message = (
            f"{unparse(expression)} must be in GROUP BY, or inside an aggregate such as min()."
        )
        raise expression.error("invalid_query", message)
    for child in children(expression):
        _check_grouped(child, keys)
