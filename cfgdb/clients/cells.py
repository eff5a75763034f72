"""A result's values as text for people, in a terminal and in HTML alike."""

import json
from collections.abc import Sequence
from types import NoneType
from typing import Any

_CHANGEABLE = ("label", "features", "weight")


def printable(text: str) -> str:
    """`text` with control characters written out as escapes, so that no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def is_numeric(values: Sequence[Any]) -> bool:
    return set(map(type, values)) - {NoneType} <= {int, float}


def column_texts(values: Sequence[Any]) -> list[str]:
    cells = ["; ".join(lines(value)) for value in values]
    if set(map(type, values)) - {NoneType} == {float} and not any("e" in cell for cell in cells):
        # Trailing zeros line the points up, and round nothing.
        places = max(len(cell.partition(".")[2]) for cell in cells)
        return [cell and cell.ljust(cell.find(".") + 1 + places, "0") for cell in cells]
    return cells


def lines(value: Any) -> list[str]:
    """One printable line for each edit or cited graph in a list, and one for any other value."""
    if isinstance(value, list) and value and all(map(_is_edit, value)):
        return [printable(_edit(edit)) for edit in value]
    if isinstance(value, list) and value and all(map(_is_evidence, value)):
        return [printable(str(graph["id"])) for graph in value]
    return [] if value is None else [printable(_plain(value))]


def _is_edit(item: Any) -> bool:
    return isinstance(item, dict) and "op" in item and ("id" in item or "source" in item)


def _is_evidence(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() == {"id", "outcome", "similarity"}


def _edit(edit: dict[str, Any]) -> str:
    """Such as "delete node 3 (O)" or "relabel edge 1–2 (single → double)"."""
    place = edit["id"] if "id" in edit else f"{edit['source']}–{edit.get('target')}"
    details = [
        " → ".join(_plain(edit[name]) for name in (f"old_{key}", key) if name in edit)
        for key in _CHANGEABLE
        if key in edit
    ]
    action = f"{str(edit['op']).replace('_', ' ')} {place}"
    return f"{action} ({', '.join(details)})" if details else action


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def summary(row_count: int, stats: dict[str, Any]) -> str:
    text = counted(row_count, "row")
    if "elapsed_ms" in stats:
        text += f" in {stats['elapsed_ms']:,.1f} ms"
    if "exact" in stats:
        text += ", exact" if stats["exact"] else ", may miss hits"
    return text
