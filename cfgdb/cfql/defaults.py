"""What a statement returns when it has no RETURN clause."""

from dataclasses import replace

from cfgdb.cfql import syntax
from cfgdb.cfql.printer import unparse
from cfgdb.cfql.syntax import Field

COMPUTED = frozenset(
    {"graph", "properties", "embeddings", "concepts", "picture"}
    | {"query", "distance", "mapping", "edits", "edits_minimal", "change", "concept_edits"}
)
EXPLAINED = frozenset(
    {"prediction", "probability", "cause", "subgraph", "evidence", "fidelity", "overlap"}
    | {"node_scores", "edge_scores"}
)
"""The names that RETURN reads as a result's own fields, in searches and in explanations."""


def default_outputs(
    statement: syntax.Search | syntax.Pairs | syntax.Explain, is_batch: bool
) -> tuple[syntax.Output, ...]:
    fields = [Field("query")] if is_batch or isinstance(statement, syntax.Pairs) else []
    if isinstance(statement, syntax.Explain):
        fields += map(Field, ("id", "prediction", "probability", "cause", "evidence", "fidelity"))
        return tuple(map(field_output, fields))

    explained = isinstance(statement, syntax.Search) and statement.explained
    outcome = statement.outcome.field if statement.outcome else Field("label")
    if outcome.name in COMPUTED or (explained and outcome.name in EXPLAINED):
        outcome = replace(outcome, in_properties=True)
    if isinstance(statement, syntax.Pairs):
        fields.append(replace(outcome, of_query=True))
    fields += [Field("id"), outcome, Field("distance"), Field("change")]
    if explained:
        fields += [Field("prediction", of_query=True), Field("prediction")]
        fields += [Field("cause", of_query=True), Field("cause"), Field("overlap")]
    return tuple(map(field_output, dict.fromkeys(fields)))


def field_output(field: Field) -> syntax.Output:
    return syntax.Output(field, field.name if field == Field(field.name) else unparse(field))
