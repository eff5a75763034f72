"""A graph database that finds the most similar stored graph with another outcome."""

from cfgdb.errors import Error

__all__ = ["Error"]
