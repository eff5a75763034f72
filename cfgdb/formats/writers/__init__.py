"""Graph objects → files. A new format is a module here and a line in `FORMATS`."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from cfgdb.errors import Error, suggest
from cfgdb.formats.writers.selection import Losses, Selection

__all__ = ["Selection", "choose_format", "write"]

FORMATS = {
    "jsonl": (".jsonl", ".ndjson"),
    "csv": (".csv",),
    "sdf": (".sdf", ".sd"),
    "graphml": (".graphml",),
    "tu": (".zip",),
}
"""Each names a module with `write(selection, path, losses)`, imported only when it is used."""

_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")


def choose_format(path: Path, name: str | None) -> str:
    suffix = path.suffix.lower()
    if name is None:
        name = next((name for name, suffixes in FORMATS.items() if suffix in suffixes), None)
    if name is None:
        raise Error(
            "invalid_option",
            f"The name {path.name!r} does not say what format to write. "
            f"Give --format one of {', '.join(FORMATS)}.",
        )
    if (name := name.lower()) not in FORMATS:
        raise Error("invalid_option", f"There is no format {name!r}. {suggest(name, FORMATS)}")
    if suffix in _COMPRESSED and suffix not in FORMATS[name]:
        raise Error("invalid_option", f"{name} is not written compressed. Leave out {suffix}.")
    return name


def write(selection: Selection, path: Path, format: str) -> list[str]:
    """Write the file whole or not at all, and say what its format could not hold."""
    losses = Losses()
    try:
        with _in_place_of(path) as draft:
            import_module(f"{__name__}.{format}").write(selection, draft, losses)
    except OSError as fault:
        raise Error("invalid_file", f"Cannot write {str(path)!r}: {fault.strerror}.") from None
    return losses.notes()


@contextmanager
def _in_place_of(path: Path) -> Iterator[Path]:
    """A draft with the same name, on the same disk, so that one rename publishes it."""
    target = path.resolve()  # A link stays, and what it points to is replaced.
    if target.exists() and not target.is_file() and (not target.is_dir() or any(target.iterdir())):
        raise Error(
            "invalid_file", f"Cannot write {str(path)!r}: only a file or empty folder is replaced."
        )
    with TemporaryDirectory(prefix=".cfgdb-", dir=target.parent) as scratch:
        draft = Path(scratch, path.name or target.name)
        yield draft
        if target.is_file() and draft.is_file():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
