"""networkx graphs, torch-geometric data and RDKit molecules ↔ graph objects.

Each library is imported only when one of its objects is given or asked for.
"""

import sys
from collections.abc import Mapping
from functools import lru_cache
from importlib import import_module
from typing import Any, Protocol, cast

from cfgdb.formats.libraries.attributes import GraphObject, naming_failures
from cfgdb.formats.objects import to_graph
from cfgdb.graph import Graph, MoleculeOptions
from cfgdb.settings import Settings

__all__ = ["from_library", "to_networkx", "to_pyg", "to_rdkit"]

_CONVERTERS = {"networkx": "networks", "torch_geometric": "tensors", "rdkit": "chemistry"}
"""The module of this package that converts each library's objects."""

_UNLIMITED = Settings(max_nodes=sys.maxsize, max_edges=sys.maxsize, max_features=sys.maxsize)
"""Limits protect a database, and a conversion involves none."""


class _Converter(Protocol):
    def read(self, value: object) -> GraphObject | list[GraphObject] | None: ...


def from_library(value: object) -> GraphObject | list[GraphObject] | None:
    """The graph object for another library's graph, or a list for its batch or data set.

    Anything else gives None.
    """
    kind: type = type(value)
    if (converter := _converter(kind)) is None:
        return None
    return cast(_Converter, import_module(f"{__name__}.{converter}")).read(value)


def to_networkx(graph: Mapping[str, Any]) -> Any:
    """A `networkx.Graph` or `DiGraph`, with the attributes `label`, `features` and `weight`."""
    from cfgdb.formats.libraries import networks

    return networks.write(_checked(graph))


def to_pyg(graph: Mapping[str, Any]) -> Any:
    """A `torch_geometric.data.Data`, in which an undirected edge is two arcs."""
    from cfgdb.formats.libraries import tensors

    return tensors.write(_checked(graph))


def to_rdkit(graph: Mapping[str, Any]) -> Any:
    """An `rdkit.Chem.Mol`, from the graph's SMILES or from its atoms and bonds."""
    from cfgdb.formats.libraries import chemistry

    checked = _checked(graph)
    with naming_failures(checked.id):
        return chemistry.write(checked)


@lru_cache(maxsize=256)
def _converter(kind: type) -> str | None:
    """A user's own data set is a subclass, so the ancestors count too."""
    libraries = (str(ancestor.__module__).partition(".")[0] for ancestor in kind.__mro__)
    return next((_CONVERTERS[name] for name in libraries if name in _CONVERTERS), None)


def _checked(graph: Mapping[str, Any]) -> Graph:
    return to_graph(graph, MoleculeOptions(), _UNLIMITED)
