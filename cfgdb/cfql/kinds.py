"""What running a statement would do, told from its syntax alone."""

from cfgdb.cfql import syntax

_READS = (
    syntax.Search
    | syntax.Pairs
    | syntax.Rules
    | syntax.Explain
    | syntax.Select
    | syntax.ShowCollections
    | syntax.ShowIndex
    | syntax.ShowConcepts
    | syntax.ShowExplainer
    | syntax.ShowJobs
)
"""A new statement counts as a write until it is listed here."""


def only_reads(statement: syntax.Statement) -> bool:
    """Whether the read-only key may run it, and a client may send it twice.

    A search may fit the automatic index, which changes no graph.
    """
    if isinstance(statement, syntax.Plan):
        return not statement.run or only_reads(statement.command)
    return isinstance(statement, _READS)
