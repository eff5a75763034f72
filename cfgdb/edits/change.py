"""What an alignment changes, in one line for a reader and in a form that can be counted."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from cfgdb.edits.alignment import Alignment
from cfgdb.graph import MoleculeOptions, Structure, Value

NOTHING = "nothing"
IDENTICAL = "identical"
MAX_SENTENCE_CHARS = 180

_MAX_NAME_CHARS = 60
_PLAIN_LABEL = re.compile(r"[^\W\d][\w+.-]*( [\w+.-]+)*")


def describe(alignment: Alignment, options: MoleculeOptions) -> str:
    """A fragment swap for molecules, and a short sentence for other graphs."""
    if molecules := molecule_pair(alignment, options):
        from cfgdb.edits.fragments import swap
        from cfgdb.edits.isomers import are_tautomers, changes_stereochemistry, unseen_difference

        before, after = swap(alignment, *molecules)
        if before != after and not are_tautomers(alignment, *molecules):
            # Fragments are written without stereochemistry, so a flip in one would not show.
            also = ", and the stereochemistry differs" * changes_stereochemistry(alignment)
            return f"{before or NOTHING} → {after or NOTHING}{also}"
        if remark := unseen_difference(*molecules):
            return remark
        if options.strip_salts:
            from cfgdb.formats.molecules import parse_smiles

            graphs = alignment.query, alignment.hit
            if unseen_difference(*(parse_smiles(str(g.smiles), MoleculeOptions()) for g in graphs)):
                return "only the stripped salts differ"
    return _sentence(alignment)


def rule(alignment: Alignment, options: MoleculeOptions) -> tuple[str, str]:
    """What goes and what comes, free of ids and of order. The reversed pair swaps the two."""
    if molecules := molecule_pair(alignment, options):
        from cfgdb.edits.fragments import swap

        before, after = swap(alignment, *molecules)
        if before != after:
            return before or NOTHING, after or NOTHING
    edits = list(_edits(alignment))
    return _listed(edit.before for edit in edits), _listed(edit.after for edit in edits)


def molecule_pair(alignment: Alignment, options: MoleculeOptions) -> tuple[Any, Any] | None:
    """RDKit's molecules for the query and the hit, if both graphs are molecules."""
    if alignment.query.smiles is None or alignment.hit.smiles is None:
        return None
    # RDKit is slow to import, and graphs that are not molecules never need it.
    from cfgdb.formats.molecules import as_molecule

    query, hit = as_molecule(alignment.query, options), as_molecule(alignment.hit, options)
    return None if query is None or hit is None else (query, hit)


class _Edit(NamedTuple):
    verb: str
    noun: str
    name: str
    """How a sentence tells this edit from others with its verb and noun. It may be empty."""
    before: str | None = None
    """What it puts on the left of a rule."""
    after: str | None = None


def _edits(alignment: Alignment) -> Iterator[_Edit]:
    query, hit = alignment.query.structure, alignment.hit.structure
    for a, b in alignment.nodes.changed:
        old, new = _node(query, a), _node(hit, b)
        before, after = _words("node", old), _words("node", new)
        if query.node_labels[a] != hit.node_labels[b]:
            yield _Edit("relabel", "node", _relabelling(old, new), before, after)
        else:
            before, after = f"features of {before}", f"features of {after}"
            yield _Edit("change the features of", "node", old, before, after)
    for a, b in alignment.edges.changed:
        old, new = _edge(query, a), _edge(hit, b)
        before, after = _words("edge", old), _words("edge", new)
        if query.edge_labels[a] != hit.edge_labels[b]:
            name = _relabelling(_label(query.edge_labels[a]), _label(hit.edge_labels[b]))
            yield _Edit("relabel", "edge", name, before, after)
        elif _weight(query, a) < _weight(hit, b):
            yield _Edit("raise the weight of", "edge", old, f"lighter {before}", f"heavier {after}")
        else:
            yield _Edit("lower the weight of", "edge", old, f"heavier {before}", f"lighter {after}")
    parts = [("node", _node, alignment.nodes), ("edge", _edge, alignment.edges)]
    for noun, name_of, differences in parts:
        for name in (name_of(query, position) for position in differences.deleted):
            yield _Edit("delete", noun, name, before=_words(noun, name))
    for noun, name_of, differences in parts:
        for name in (name_of(hit, position) for position in differences.added):
            yield _Edit("add", noun, name, after=_words(noun, name))


def _sentence(alignment: Alignment) -> str:
    """Names as many labels as fit. With none named, its length is bounded."""
    names: dict[str, dict[str, Counter[str]]] = {}
    for edit in _edits(alignment):
        names.setdefault(edit.verb, {}).setdefault(edit.noun, Counter())[edit.name] += 1
    for most in (3, 2, 1, 0):
        sentence = "; ".join(
            f"{verb} " + " and ".join(_phrase(noun, nouns[noun], most) for noun in nouns)
            for verb, nouns in names.items()
        )
        if len(sentence) <= MAX_SENTENCE_CHARS:
            break
    return sentence or IDENTICAL


def _phrase(noun: str, names: Counter[str], most: int) -> str:
    """Such as "1 edge (A–B)", or "5 nodes (3 × A, B, …)"."""
    total = names.total()
    commonest = sorted(filter(None, names), key=lambda name: (-names[name], name))[:most]
    counted = f"{total:,} {noun}{'s' * (total > 1)}"
    if not commonest:
        return counted
    if len(names) == 1:
        return f"{counted} ({_shortened(commonest[0])})"
    shown = [_times(names[name], _shortened(name)) for name in commonest]
    return f"{counted} ({', '.join(shown)}{', …' * (len(shown) < len(names))})"


def _listed(parts: Iterable[str | None]) -> str:
    counts = Counter(filter(None, parts))
    nodes_first = sorted(counts, key=lambda part: (not part.startswith("node"), part))
    return ", ".join(_times(counts[part], part) for part in nodes_first) or NOTHING


def _node(structure: Structure, position: int) -> str:
    return _label(structure.node_labels[position])


def _edge(structure: Structure, position: int) -> str:
    source, target = structure.ends[position].tolist()
    ends = [_node(structure, source), _node(structure, target)]
    if source == target:
        place = _words("looping", ends[0] and f"on {ends[0]}")
    elif not any(ends):
        place = ""
    elif structure.directed:
        place = f"from {ends[0] or '?'} to {ends[1] or '?'}"
    else:
        place = "–".join(sorted(end or "?" for end in ends))
    return _words(_label(structure.edge_labels[position]), place)


def _weight(structure: Structure, position: int) -> float:
    weight = structure.weights[position]
    return 1.0 if weight is None else weight


def _label(label: Value) -> str:
    """Text is quoted where it could pass for a number or for part of the sentence."""
    if label is None:
        return ""
    if isinstance(label, str) and _PLAIN_LABEL.fullmatch(label):
        return label
    if isinstance(label, float) and label.is_integer() and abs(label) < 1e15:
        label = int(label)
    return json.dumps(label, ensure_ascii=False)


def _relabelling(old: str, new: str) -> str:
    return f"{old or 'unlabelled'} → {new or 'unlabelled'}"


def _words(*words: str) -> str:
    return " ".join(filter(None, words))


def _times(count: int, name: str) -> str:
    return name if count == 1 else f"{count:,} × {name}"


def _shortened(name: str) -> str:
    return name if len(name) <= _MAX_NAME_CHARS else f"{name[: _MAX_NAME_CHARS - 1]}…"
