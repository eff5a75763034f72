"""GML, through networkx: one graph a file."""

from cfgdb.formats.graphs.records import Parsed, to_source
from cfgdb.formats.source import Input, Source


def read(file: Input) -> Source:
    parsed = _parse(file)
    return to_source(file, lambda: [parsed])


def _parse(file: Input) -> Parsed:
    import networkx as nx

    from cfgdb.formats.libraries.networks import attributed

    with file.text() as text:
        source = text.read()
    try:
        # By default networkx names each node by its label, and so refuses a repeated one.
        return attributed(nx.parse_gml(source, label=None))
    except nx.NetworkXError as failure:
        cause = str(failure).partition("\n")[0][:200]
        if cause.startswith("edge") and cause.endswith("is duplicated"):
            cause += ", and parallel edges are not supported"
        return f"The GML cannot be read: {cause}."
    except (AttributeError, IndexError, RecursionError, TypeError, ValueError):
        # networkx takes the shape of what it has parsed on trust.
        return (
            "The GML cannot be read: expected graph [ node [ id … ] edge [ source … target … ] ]."
        )
