"""Which column of a table holds the SMILES, the id and the label."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from cfgdb.formats.source import Input
from cfgdb.formats.values import show

_OBVIOUS = {
    "smiles": re.compile("smi|smiles.*|.*smiles"),
    "id": re.compile("(graph|mol|molecule|compound)?id"),
    "label": re.compile("label|outcome|class"),
}


class Roles(NamedTuple):
    """Column numbers."""

    smiles: int | None
    id: int | None
    label: int | None


def likeness(cell: str, role: str, named: str | None = None) -> int:
    """2 if the cell heads the role's column, 1 if it may, and otherwise 0."""
    if _key(cell) == _key(named or role):
        return 2
    return 1 if _OBVIOUS[role].fullmatch(_key(cell)) else 0


def header_merit(file: Input, role: str, line: int, cells: list[str]) -> tuple[int, int, int]:
    """The header is the row that best names the role: a title is narrower or does not name it."""
    named = getattr(file.options, role)
    width = max(place for place, cell in enumerate(cells) if cell)
    return max(likeness(cell, role, named) for cell in cells), width, -line


def column_names(file: Input, header: list[str]) -> list[str]:
    names = [" ".join(cell.split()) or f"column_{place}" for place, cell in enumerate(header, 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise file.invalid(f"{count} columns are called {show(name)}. Give each its own name.")
    return names


def find_roles(
    file: Input,
    names: list[str],
    has_repeats: Callable[[int], bool],
    *,
    title: int | None = None,
    needs_smiles: bool = True,
) -> tuple[Roles, list[str]]:
    """The columns that the options name or else the obvious ones, and notes that say which.

    `title` is a column of names that are fit to be ids, if no other column is the id.
    """
    roles = Roles._fields if needs_smiles else Roles._fields[1:]
    named = {role: getattr(file.options, role) for role in roles}
    found = {role: named_column(file, names, role, name) for role, name in named.items() if name}
    for role in roles:
        free = [name for name in names if name not in found.values()]
        if role not in found and (name := obvious_column(free, role)):
            found[role] = name
    if needs_smiles and "smiles" not in found:
        raise file.invalid(
            f"no column is obviously the SMILES. Name it with --smiles. {listing(names)}"
        )
    notes = []
    # A column such as mol_id may name the compound of a measurement, and not the row.
    guess = None if named["id"] else found.get("id")
    if guess and _key(guess) != "id" and has_repeats(names.index(guess)):
        notes.append(f"Column {found.pop('id')!r} has repeats, so it is a property, not the id.")
    if title is not None and names[title] not in found.values():
        found.setdefault("id", names[title])
    if chosen := [f"{role} from {found[role]!r}" for role in roles if role in found]:
        notes.append(f"Columns: {', '.join(chosen)}.")
    if "label" not in found:
        notes.append(
            "No column is obviously the label, so the graphs have none. "
            f"Name it with --label. {listing(names)}"
        )
    places = {role: names.index(name) for role, name in found.items()}
    return Roles(*map(places.get, Roles._fields)), notes


def matching(names: list[str], wanted: str) -> list[str]:
    return [wanted] if wanted in names else [n for n in names if _key(n) == _key(wanted)]


def named_column(file: Input, names: list[str], option: str, wanted: str) -> str:
    matches = matching(names, wanted)
    if len(matches) != 1:
        problem = "could be several columns" if matches else "is not a column"
        raise file.invalid(f"--{option} names {show(wanted)}, which {problem}. {listing(names)}")
    return matches[0]


def obvious_column(names: list[str], role: str) -> str | None:
    matches = [name for name in names if _key(name) == role] or [
        name for name in names if _OBVIOUS[role].fullmatch(_key(name))
    ]
    return matches[0] if len(matches) == 1 else None


def _key(name: str) -> str:
    """What is left of a name when case, spaces and underscores do not count."""
    return re.sub(r"[\s_-]", "", name.casefold())


def listing(names: list[str]) -> str:
    more = ", …" if len(names) > 50 else ""
    return f"The columns are {', '.join(map(show, names[:50]))}{more}."
