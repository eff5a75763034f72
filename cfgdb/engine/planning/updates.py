"""UPDATE, by expressions or from a list of rows, and DELETE."""

from collections.abc import Mapping

from cfgdb.cfql import syntax
from cfgdb.engine.expressions import Compiler
from cfgdb.engine.operators import writes
from cfgdb.engine.operators.relational import Scan
from cfgdb.engine.planning.clauses import filtered
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.scope import LABEL, Scope, stored_field
from cfgdb.engine.table import BUILT_IN, StoredField
from cfgdb.formats.values import about, to_graph_id, to_value
from cfgdb.graph import Value

_STRUCTURAL = ("smiles", "node_count", "edge_count")


def plan_delete(delete: syntax.Delete, scope: Scope) -> Plan:
    return Plan(writes.Delete(filtered(Scan(scope.collection), delete.where, scope)), scope.indexed)


def plan_update(update: syntax.Update, scope: Scope) -> Plan:
    rows = filtered(Scan(scope.collection), update.where, scope)
    assignments = {}
    for assignment in update.assignments:
        target, field = assignment.target, stored_field(assignment.target)
        if not field.is_property and field != LABEL:
            message = f"SET changes the label and properties. To change {target.name}, use UPSERT."
            raise target.error("invalid_query", message)
        if field in assignments:
            raise target.error("invalid_query", f"{target.name} is set twice.")
        assignments[field] = Compiler(scope).compile(assignment.value)
    return Plan(writes.Update(rows, assignments), scope.indexed)


def plan_update_from(update: syntax.UpdateFrom, scope: Scope) -> Plan:
    given, name = scope.parameters.raw(update.rows), f"${update.rows.name}"
    if not isinstance(given, list | tuple):
        raise update.rows.error("invalid_parameter", f"{name} must be a list of rows.")
    values: dict[str, dict[StoredField, Value]] = {}
    for position, row in enumerate(given):
        try:
            graph_id, fields = _row(row)
            if values.setdefault(graph_id, fields) is not fields:
                raise ValueError(f"the id {graph_id!r} is given twice")
        except ValueError as cause:
            raise update.rows.error("invalid_parameter", f"{name}[{position}]: {cause}.") from None
    # A table of predictions often still has the SMILES that they were made from.
    ignored = [key for key in _STRUCTURAL if any(key in row for row in given)]
    notes = [f"{key} was ignored: only UPSERT changes a graph's structure." for key in ignored]
    return Plan(writes.UpdateFrom(scope.collection, values), notes=notes)


def _row(row: object) -> tuple[str, dict[StoredField, Value]]:
    if (
        not isinstance(row, Mapping)
        or (graph_id := about("id", to_graph_id, row.get("id"))) is None
    ):
        raise ValueError('a row is an object with an "id"')
    flat = {key: value for key, value in row.items() if key not in BUILT_IN}
    if isinstance(flat.get("properties"), Mapping):
        flat |= flat.pop("properties")
    given = {StoredField(key, is_property=True): value for key, value in flat.items()}
    if "label" in row:
        given[LABEL] = row["label"]
    if "" in flat:
        raise ValueError("a property needs a name")
    return graph_id, {field: about(field.name, to_value, value) for field, value in given.items()}
