"""The text files of a TU data set → arrays that agree with each other in length."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfgdb.formats.bundles import Members, open_bundle
from cfgdb.formats.cells import to_number
from cfgdb.formats.source import Input
from cfgdb.graph import Value

Numbers = NDArray[np.float64]
Indices = NDArray[np.int64]
Labels = NDArray[np.object_]


@dataclass(frozen=True)
class DataSet:
    """Nodes and graphs count from 0. A missing file gives labels of None, or no columns."""

    owners: Indices
    """(nodes,): each node's graph."""
    ends: Indices
    """(edge lines, 2)."""
    graph_labels: Labels
    graph_attributes: Numbers
    node_labels: Labels
    node_attributes: Numbers
    edge_labels: Labels
    edge_attributes: Numbers
    edge_gt: Labels


def load(file: Input) -> DataSet:
    with open_bundle(file) as members:
        parts = _Parts(file, members)
        owners = parts.indices("graph_indicator", 1)[:, 0]
        if not len(owners):
            raise file.invalid(f"{parts.name('graph_indicator')} is missing or empty.")
        ends = parts.indices("A", 2)
        parts.check_range("A", ends, len(owners), "node")
        # Graphs without nodes leave no trace in the indicator, but have a label.
        count = sum(1 for _ in parts.lines("graph_labels")) or min(owners.max() + 1, len(owners))
        parts.check_range("graph_indicator", owners, count, "graph")
        return DataSet(
            owners=owners,
            ends=ends,
            graph_labels=parts.labels("graph_labels", count),
            graph_attributes=parts.attributes("graph_attributes", count),
            node_labels=parts.labels("node_labels", len(owners)),
            node_attributes=parts.attributes("node_attributes", len(owners)),
            edge_labels=parts.labels("edge_labels", len(ends)),
            edge_attributes=parts.attributes("edge_attributes", len(ends)),
            edge_gt=parts.labels("edge_gt", len(ends)),
        )


class _Parts:
    """The files NAME_<part>.txt that lie beside NAME_A.txt."""

    def __init__(self, file: Input, members: Members) -> None:
        found = sorted(path for path in members if path.name.endswith("_A.txt"))
        if not found:
            raise file.invalid("it is not a TU data set: no file in it is called NAME_A.txt.")
        if len(found) > 1:
            names = ", ".join(map(str, found[:10]))
            raise file.invalid(f"it holds several TU data sets ({names}). Load one at a time.")
        self._file = file
        self._members = members
        self._adjacency = found[0]

    def name(self, part: str) -> str:
        return f"{self._adjacency.name.removesuffix('A.txt')}{part}.txt"

    def lines(self, part: str) -> Iterator[str]:
        if member := self._members.get(self._path(part)):
            with member.text() as text:
                yield from filter(None, map(str.strip, text))

    def indices(self, part: str, width: int) -> Indices:
        # Read as floats, because `np.savetxt` and MATLAB write node 1 as 1.0e+00.
        matrix = self._matrix(part)
        if not len(matrix):
            return np.empty((0, width), np.int64)
        whole = (np.abs(matrix) < 2**53) & (matrix == np.rint(matrix))
        if matrix.shape[1] != width or not whole.all():
            expected = "one whole number" if width == 1 else f"{width} whole numbers"
            line = whole.all(axis=1).argmin() + 1
            raise self._file.invalid(f"line {line} of {self.name(part)} should have {expected}.")
        return matrix.astype(np.int64) - 1

    def attributes(self, part: str, count: int) -> Numbers:
        if self._path(part) not in self._members:
            return np.empty((count, 0))
        return self._counted(part, self._matrix(part), count)

    def labels(self, part: str, count: int) -> Labels:
        if self._path(part) not in self._members:
            return np.broadcast_to(np.array(None), count)
        codes: dict[str, int] = {}
        lines = [codes.setdefault(line, len(codes)) for line in self.lines(part)]
        return self._counted(part, np.array(list(map(_to_label, codes)), object)[lines], count)

    def check_range(self, part: str, indices: Indices, count: int, what: str) -> None:
        outside = np.argwhere((indices < 0) | (indices >= count))
        if len(outside):
            raise self._file.invalid(
                f"line {outside[0, 0] + 1} of {self.name(part)} names {what} "
                f"{indices[tuple(outside[0])] + 1}, but the {what}s run from 1 to {count}."
            )

    def _path(self, part: str) -> PurePosixPath:
        return self._adjacency.with_name(self.name(part))

    def _matrix(self, part: str) -> Numbers:
        lines = self.lines(part)
        if (first := next(lines, None)) is None:
            return np.empty((0, 0))
        try:
            return np.loadtxt(chain([first], lines), comments=None, delimiter=",", ndmin=2)
        except UnicodeDecodeError:
            raise
        except ValueError as failure:
            # NumPy's row numbers start at 0 or 1 by the error, so count what it left unread.
            line = sum(1 for _ in self.lines(part)) - sum(1 for _ in lines)
            raise self._file.invalid(
                f"line {line} of {self.name(part)} should hold numbers separated by commas: "
                f"{str(failure).partition(' at row')[0]}."
            ) from None

    def _counted(self, part: str, rows: NDArray[Any], count: int) -> NDArray[Any]:
        if len(rows) != count:
            what = part.partition("_")[0]
            raise self._file.invalid(
                f"{self.name(part)} needs one line for each {what}, which makes {count:,}, "
                f"but has {len(rows):,}."
            )
        return rows


def _to_label(line: str) -> Value:
    """Some data sets give several labels a line, which together are one label."""
    if "," in line:
        return ",".join(piece.strip() for piece in line.split(","))
    if line.lower() == "nan":
        return None
    number = to_number(line, ".")
    return line if number is None else number
