"""Characters that a format cannot hold, written out so that they stay text."""

import re

from cfgdb.formats.writers.selection import GraphObject, Losses


def escaped(text: str, unsafe: re.Pattern[str], graph: GraphObject, losses: Losses) -> str:
    """`text` with each character that `unsafe` matches written as JSON would escape it."""
    safe, count = unsafe.subn(lambda match: f"\\u{ord(match[0]):04x}", text)
    if count:
        losses.add("Characters that would break the file are written as \\uXXXX", graph)
    return safe
