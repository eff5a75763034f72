"""Paths that a user gives, checked before any work starts."""

import os
from pathlib import Path

from cfgdb.errors import Error
from cfgdb.server.protocol import checked_text


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def path_text(path: object, expectation: str) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or not text or "\0" in text:
        raise Error("invalid_request", f"{expectation}, not {path!r:.80}.")
    return text


def readable(given: object, expectation: str = "load() takes the path of a file or folder") -> Path:
    """The path of something that exists, and so may be loaded."""
    path = Path(path_text(given, expectation)).expanduser()
    try:
        path.stat()
    except OSError as fault:
        raise unreadable(path, fault) from None
    # A folder such as "." has a name to give its collection only once it is resolved.
    path = path.resolve() if path.is_dir() else path
    checked_text(path.name, "The file's name", "invalid_file")
    return path


def unreadable(path: Path, fault: OSError) -> Error:
    return Error("invalid_file", f"Cannot read {str(path)!r}: {fault.strerror}.")
