"""A graph and a script → the edited graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from cfgdb.errors import Error


def apply_edits(
    graph: Mapping[str, Any],
    edits: Sequence[Mapping[str, Any]],
    *,
    strip_salts: bool = False,
    stereochemistry: bool = False,
    explicit_hydrogens: bool = False,
) -> dict[str, Any]:
    """A new graph object with `directed`, `nodes` and `edges`: the graph after a hit's `edits`.

    The id, label, properties and SMILES describe the graph as it was, so they are left out.
    The options are those of the collection that was searched.
    """
    # These need NumPy, which `import cfgdb` does without.
    from cfgdb.edits.draft import Draft
    from cfgdb.formats.objects import to_graph
    from cfgdb.formats.values import show
    from cfgdb.graph import MoleculeOptions
    from cfgdb.settings import Settings

    if not isinstance(edits, list | tuple):
        raise Error("invalid_parameter", f"The edits must be a list, not {show(edits)}.")
    options = MoleculeOptions(strip_salts, stereochemistry, explicit_hydrogens)
    settings = Settings.from_environment()
    draft = Draft(to_graph(graph, options, settings).to_object())
    for place, edit in enumerate(edits):
        try:
            draft.apply(edit)
        except ValueError as cause:
            stop = "" if str(cause).endswith((".", "?")) else "."
            message = f"Cannot apply edits[{place}], {show(edit)}: {cause}{stop}"
            raise Error("invalid_parameter", message) from None
    try:
        edited = to_graph(draft.to_object(), options, settings).to_object()
    except Error as error:
        raise Error(error.code, f"The edits do not leave a valid graph. {error.message}") from None
    return {key: edited[key] for key in ("directed", "nodes", "edges")}
