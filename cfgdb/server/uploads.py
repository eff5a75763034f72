"""Gives an upload a path, which is what the file readers take."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from cfgdb.errors import Error

MAX_NAME_BYTES = 255


@contextmanager
def saved(upload: UploadFile) -> Iterator[Path]:
    """The upload, in a temporary folder. It keeps its name, which tells its format and ids."""
    with TemporaryDirectory(prefix="cfgdb-upload-") as folder:
        path = Path(folder, base_name(upload.filename or ""))
        with path.open("xb") as copy:
            shutil.copyfileobj(upload.file, copy)
        yield path


@contextmanager
def explaining_failures() -> Iterator[None]:
    """A full disk can strike as a form is parsed, as well as when its file is saved."""
    try:
        yield
    except OSError as fault:
        raise Error("storage_error", f"Cannot save the upload: {fault.strerror}.") from fault


def in_background(field: str) -> bool:
    try:
        return TypeAdapter(bool).validate_python(field)
    except ValidationError:
        raise Error("invalid_option", "background is true or false.") from None


def base_name(filename: str) -> str:
    """The last part of a client's file name, unable to lead out of a folder."""
    # Browsers, curl and httpx all write a quotation mark as %22.
    name = re.split(r"[/\\]|^[A-Za-z]:", filename.replace("%22", '"'))[-1]
    name = re.sub(r"[\x00-\x1f]", "_", name)
    # The end of a long name is kept, for its suffix.
    name = name.encode(errors="replace")[-MAX_NAME_BYTES:].decode(errors="ignore")
    return name if name.strip(". ") else "upload"
