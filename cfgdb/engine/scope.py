"""What the names in a statement refer to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cfgdb.cfql import syntax, unparse
from cfgdb.cfql.defaults import COMPUTED, EXPLAINED
from cfgdb.engine.collection import Collection
from cfgdb.engine.columns import kind_of
from cfgdb.engine.fields import GRAPH_DETAILS, Detail
from cfgdb.engine.frames import Query
from cfgdb.engine.parameters import Parameters
from cfgdb.engine.table import BUILT_IN, StoredField
from cfgdb.errors import suggest

Kinds = frozenset[str]
"""Which of "number" and "text" an expression can be. Empty when it is always missing."""

NUMBER, TEXT = Kinds({"number"}), Kinds({"text"})

LABEL = StoredField("label")


@dataclass
class Scope:
    """One statement's collection, parameters and queries, and what its expressions have needed."""

    collection: Collection
    parameters: Parameters
    queries: Sequence[Query] | None = None
    details: Mapping[str, Detail] = field(default_factory=lambda: GRAPH_DETAILS)
    needs_index: bool = field(default=False, init=False)

    @property
    def indexed(self) -> Collection | None:
        return self.collection if self.needs_index else None

    def stored(self, name: syntax.Field) -> StoredField:
        """The stored field of that name, which the collection or a query must have held."""
        stored = stored_field(name)
        known = [*self.collection.descriptor.property_kinds]
        if name.of_query:
            if self.queries is None:
                raise name.error("invalid_query", "query.… is only known in a search.")
            known += (key for query in self.queries for key in query.head.properties)
        if not stored.is_property or name.name in known:
            return stored
        if not name.in_properties and name.name == "distance":
            advice = "In a search, RETURN gives it and WITHIN limits it."
            raise name.error("invalid_query", f"distance cannot be used here. {advice}")
        if not name.in_properties and name.name in COMPUTED:
            where = "by SELECT or RETURN" if name.name in GRAPH_DETAILS else "by a search's RETURN"
            raise name.error(
                "invalid_query", f"{name.name} can only be listed, on its own, {where}."
            )
        if not len(self.collection.table):
            return stored
        advice = suggest(name.name, [*BUILT_IN, *known])
        if not name.in_properties and name.name in EXPLAINED:
            advice = "The field of that name can be listed, on its own, by EXPLAIN's RETURN."
        raise name.error(
            "unknown_field", f"No graph in {self.collection.name!r} has {name.name!r}. {advice}"
        )

    def detail(self, expression: syntax.Expression) -> Detail | None:
        """The computed field that an output names, if it names one."""
        if not isinstance(expression, syntax.Field):
            return None
        plain = expression == syntax.Field(expression.name) and "." not in expression.name
        detail = self.details.get(expression.name if plain else unparse(expression))
        self.needs_index |= detail is not None and detail.needs_index
        return detail

    def kinds(self, stored: StoredField) -> Kinds:
        descriptor = self.collection.descriptor
        if stored.is_property:
            return Kinds(descriptor.property_kinds.get(stored.name, ()))
        if stored == LABEL:
            return Kinds(descriptor.label_kinds)
        return TEXT if stored.name in ("id", "smiles") else NUMBER

    def query_kinds(self, stored: StoredField) -> Kinds:
        if not self.queries:  # In a pair, any stored graph may be the query.
            return self.kinds(stored)
        values = (stored.of(query.head) for query in self.queries)
        return Kinds(kind_of(value) for value in values if value is not None)


def stored_field(name: syntax.Field) -> StoredField:
    return StoredField(name.name, name.in_properties or name.name not in BUILT_IN)
