"""Reads a whole file, for the tests of each format."""

from types import SimpleNamespace

import pytest
from rdkit import Chem

from cfgdb import Error
from cfgdb.formats.files import ReadOptions, read
from cfgdb.graph import MoleculeOptions
from cfgdb.results import Rejection
from cfgdb.settings import Settings

DEFAULTS = Settings()


def read_all(path, settings=DEFAULTS, **options):
    with read(path, ReadOptions(**options), MoleculeOptions(), settings) as source:
        records = list(source.records)
    assert [record[0] for record in records] == list(range(1, source.total + 1))
    return SimpleNamespace(
        name=source.name,
        notes=" ".join(source.notes),
        graphs=[record[1].to_object() for record in records if not isinstance(record, Rejection)],
        rejected=dict(record for record in records if isinstance(record, Rejection)),
    )


def refusal(path, settings=DEFAULTS, code="invalid_file", **options):
    """The message with which a file is refused before any record is read."""
    with (
        pytest.raises(Error) as caught,
        read(path, ReadOptions(**options), MoleculeOptions(), settings),
    ):
        pass
    assert caught.value.code == code
    assert str(path.parent) not in caught.value.message
    return caught.value.message


def outline(loaded):
    """Each molecule's id, SMILES and label."""
    return [(graph.get("id"), graph["smiles"], graph.get("label")) for graph in loaded.graphs]


def sd_record(smiles, title="", **fields):
    molecule = Chem.MolFromSmiles(smiles)
    molecule.SetProp("_Name", title)
    data = "".join(f">  <{name}>\n{value}\n\n" for name, value in fields.items())
    return f"{Chem.MolToMolBlock(molecule)}{data}$$$$\n"
