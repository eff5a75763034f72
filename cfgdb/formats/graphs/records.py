"""The graphs that a parser finds in a file → its records, and notes on how they were read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from cfgdb.errors import Error, suggest
from cfgdb.formats.headers import matching
from cfgdb.formats.libraries.attributes import GRAPH, Attributed, find_roles, own_properties
from cfgdb.formats.source import Input, Records, Source
from cfgdb.results import Rejection

Parsed = Attributed | str
"""A graph, or why a record is none."""

_FEW_NODES = 10
"""In a graph this small, it is no surprise if all labels differ."""


def to_source(file: Input, parse: Callable[[], Iterable[Parsed]], *notes: str) -> Source:
    """One pass checks the file as a whole, so that a second can stream the records."""
    survey = _Survey()
    for parsed in parse():
        survey.observe(parsed)
    if not survey.total:
        raise file.invalid("it holds no graphs.")
    named = {role: name for role in GRAPH if (name := getattr(file.options, role))}
    for role, name in named.items():
        if matches := matching(sorted(survey.names), name):
            named[role] = matches[0]
        elif survey.readable:
            raise file.invalid(
                f"--{role} names {name!r}, which no graph has. {suggest(name, survey.names)}"
            )
    records = _records(file, parse, named)
    return Source(
        file.name,
        [*notes, *survey.notes(named, has_side_table=file.options.labels is not None)],
        survey.total,
        records,
    )


def _records(file: Input, parse: Callable[[], Iterable[Parsed]], named: dict[str, str]) -> Records:
    for position, parsed in enumerate(parse(), 1):
        if isinstance(parsed, str):
            yield Rejection(position, parsed)
            continue
        try:
            graph = parsed.to_object(**named)
        except Error as error:
            yield Rejection(position, error.message)
        except RecursionError:
            yield Rejection(position, "Its attributes are nested too deeply.")
        else:
            yield file.record(position, graph)


@dataclass
class _Survey:
    total: int = 0
    readable: int = 0
    names: set[str] = field(default_factory=set)
    """Of the graphs' own attributes."""
    roles: dict[str, str] = field(default_factory=dict)
    labels_are_names: bool = True
    largest: int = 0

    def observe(self, parsed: Parsed) -> None:
        self.total += 1
        if isinstance(parsed, str):
            return
        self.readable += 1
        self.names.update(
            map(str, [*parsed.attributes, *(own_properties(parsed.attributes) or ())])
        )
        node_roles = parsed.node_roles()
        for part, roles in (
            ("graph", find_roles(parsed.attributes, GRAPH)),
            ("node", node_roles),
            ("edge", parsed.edge_roles()),
        ):
            self.roles.update({f"{part} {role}": name for role, name in roles.items()})
        self.largest = max(self.largest, len(parsed.nodes))
        if self.labels_are_names:
            labels = {str(own.get(node_roles.get("label"))) for _, own in parsed.nodes}
            self.labels_are_names = len(labels) == len(parsed.nodes)

    def notes(self, named: dict[str, str], *, has_side_table: bool) -> list[str]:
        roles = self.roles | {f"graph {role}": name for role, name in named.items()}
        notes = []
        if roles:
            chosen = ", ".join(f"{role} from {name!r}" for role, name in roles.items())
            notes.append(f"Attributes: {chosen}.")
        if self.readable and "graph label" not in roles and not has_side_table:
            notes.append("The graphs have no labels. --label can name a graph attribute.")
        if self.largest and not roles.keys() & {"node label", "node features"}:
            notes.append(
                "No node attribute is called 'label' or 'features', so only shapes are compared."
            )
        elif self.labels_are_names and self.largest > _FEW_NODES:
            notes.append(
                "No two nodes of a graph have the same label. If these are names, "
                "give each node's kind as 'node_label'."
            )
        return notes
