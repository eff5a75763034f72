"""Planning on a shard, for a statement that the coordinator has already checked."""

from cfgdb.cfql import syntax
from cfgdb.engine.scope import Kinds, Scope, stored_field
from cfgdb.engine.table import StoredField


class TrustingScope(Scope):
    """Finds no fault, since a field, or a kind of value, may be known only on other shards."""

    def stored(self, name: syntax.Field) -> StoredField:
        return stored_field(name)

    def kinds(self, stored: StoredField) -> Kinds:
        return Kinds()

    def query_kinds(self, stored: StoredField) -> Kinds:
        return Kinds()
