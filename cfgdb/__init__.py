"""A graph database that finds the most similar stored graph with another outcome."""

from importlib.metadata import version

from cfgdb.clients.asynchronous import AsyncClient, connect_async
from cfgdb.clients.client import Client, connect
from cfgdb.clients.result import ExportReport, Result
from cfgdb.edits.apply import apply_edits
from cfgdb.errors import Error
from cfgdb.formats.libraries import to_networkx, to_pyg, to_rdkit
from cfgdb.results import BackupReport, LoadReport

__version__ = version("cfgdb")

__all__ = [
    "AsyncClient",
    "BackupReport",
    "Client",
    "Error",
    "ExportReport",
    "LoadReport",
    "Result",
    "__version__",
    "apply_edits",
    "connect",
    "connect_async",
    "to_networkx",
    "to_pyg",
    "to_rdkit",
]
