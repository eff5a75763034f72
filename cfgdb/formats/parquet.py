"""Parquet, a batch of rows at a time through pyarrow."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cfgdb.formats.source import Input
from cfgdb.formats.table import Table, typed_rows

_BATCH_ROWS = 4096


def open_table(file: Input, role: str) -> Table:
    with _parquet(file) as parquet:
        fields = list(parquet.schema_arrow)
    fields = [field for field in fields if not _is_row_number(field)]
    names = [field.name for field in fields if _is_plain(field.type)]
    if not names:
        raise file.invalid("it has no columns of numbers, text or booleans.")
    skipped = ", ".join(repr(field.name) for field in fields if not _is_plain(field.type))
    notes = [f"Columns of lists, objects or bytes are left out: {skipped}."] if skipped else []
    return Table(names, lambda: typed_rows(file, _rows(file, names)), notes=notes)


@contextmanager
def _parquet(file: Input) -> Iterator[Any]:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    with file.seekable() as stream:
        try:
            yield ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
        except ArrowException as cause:
            raise file.invalid(f"it cannot be read as Parquet ({cause}).") from None


def _rows(file: Input, names: list[str]) -> Iterator[tuple[object, ...]]:
    with _parquet(file) as parquet:
        for batch in parquet.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
            yield from zip(*(_values(batch[name]) for name in names), strict=True)


def _values(column: Any) -> Iterable[object]:
    from pyarrow import types

    # As a Python float, a float32's 6.2 would be 6.199999809265137.
    floats = types.is_floating(column.type)
    return list(column.to_numpy(zero_copy_only=False) if floats else column.to_pylist())


def _is_plain(kind: Any) -> bool:
    from pyarrow import types

    return not (types.is_nested(kind) or "binary" in str(kind))


def _is_row_number(field: Any) -> bool:
    """pandas stores the row numbers of a filtered frame as a column."""
    from pyarrow import types

    return bool(field.name.startswith("__index_level_") and types.is_integer(field.type))
