"""Python and NumPy values → the values that a graph may hold.

Each check raises ValueError with the cause alone, and `about` adds where it was found.
"""

import math
import reprlib
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from cfgdb.graph import MAX_ID_BYTES, NodeId, Properties, Value

MAX_MAGNITUDE = 1e150
"""Features and weights get squared and summed, and the sum must still be finite."""

INTEGERS = range(-(2**63), 2**63)

T = TypeVar("T")

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80
show = _brief.repr
"""`repr`, cut short enough for a message."""


def about(subject: str, check: Callable[[object], T], source: object) -> T:
    """`check(source)`, with the subject put before the cause of a failure."""
    try:
        return check(source)
    except ValueError as cause:
        raise ValueError(f"{subject}: {cause}") from None


def to_value(source: object) -> Value:
    """A label, a property or a parameter as a plain Python value."""
    match source:
        case None:
            return None
        case str():
            if not source.isascii() and any("\ud800" <= char <= "\udfff" for char in source):
                raise ValueError(f"{show(source)} cannot be written as UTF-8")
            return str.__str__(source)  # Plain `str` would spell an enum by its name.
        case bool() | np.bool_():
            return bool(source)
        case int() | np.integer():
            if int(source) not in INTEGERS:
                raise ValueError("the integer does not fit 64 bits")
            return int(source)
        case float() | np.floating():
            if not math.isfinite(source):
                raise ValueError(f"{source} is not a finite number")
            return float(source)
        case np.ndarray(ndim=0):
            return to_value(source.item())
    raise ValueError(f"expected a number, text or a boolean, not {show(source)}")


def to_properties(source: object) -> Properties:
    if source is None:
        return {}
    if not isinstance(source, Mapping):
        raise ValueError(f"'properties' must be an object, not {show(source)}")
    properties: Properties = {}
    for key, given in source.items():
        name = about("a property's name", to_value, key)
        if not (isinstance(name, str) and name):
            raise ValueError(f"a property's name must be non-empty text, not {show(name)}")
        try:
            if (value := to_value(given)) is not None:
                properties[name] = value
        except ValueError as cause:
            raise ValueError(f"property {show(name)}: {cause}") from None
    return properties


def to_node_id(source: object) -> NodeId:
    if isinstance(source, str | int | np.integer) and not isinstance(source, bool):
        value = to_value(source)
        assert isinstance(value, str | int)
        return value
    raise ValueError(f"expected text or an integer, not {show(source)}")


def to_graph_id(source: object) -> str | None:
    if source is None:
        return None
    text = str(to_node_id(source))
    if not 0 < (size := len(text.encode())) <= MAX_ID_BYTES:
        raise ValueError(f"expected 1 to {MAX_ID_BYTES} bytes, not {size:,}")
    return text


def to_weight(source: object) -> float | None:
    weight = to_value(source)
    if isinstance(weight, bool | str):
        raise ValueError(f"expected a number, not {show(weight)}")
    return None if weight is None else float(bounded(np.array([weight], np.float64))[0])


def to_features(source: object) -> NDArray[np.float64]:
    """One node's features, of which there may be none."""
    try:
        vector = np.asarray(() if source is None else source)
    except ValueError:  # NumPy refuses lists that are nested unevenly.
        vector = np.asarray(None)
    if vector.ndim != 1 or vector.dtype.kind not in "biuf":
        raise ValueError(f"expected a flat list of numbers, not {show(source)}")
    return bounded(vector.astype(np.float64))


def bounded(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """The same numbers, if distances can be computed from them."""
    usable = np.abs(numbers) <= MAX_MAGNITUDE
    if usable.all():
        return numbers
    culprit = numbers[~usable][0]
    if math.isfinite(culprit):
        raise ValueError(f"{culprit:g} is too large to compare: the limit is {MAX_MAGNITUDE:g}")
    raise ValueError(f"{culprit} is not a finite number")
