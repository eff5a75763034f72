"""Worker processes change how long a load takes, and nothing else."""

import subprocess
import sys
from itertools import cycle, islice

import pytest

from cfgdb.formats import molecules, workers
from cfgdb.formats.files import ReadOptions, read
from cfgdb.graph import MoleculeOptions
from cfgdb.results import Rejection
from cfgdb.settings import Settings

VALID = ["[Na+].C[C@H](N)C(=O)[O-]", "c1ccccc1O", "F/C=C/F"]
INVALID = ["C1CC", "C" * 13, "CCÖ", ""]


@pytest.fixture
def path(tmp_path):
    rows = enumerate(islice(cycle(VALID + INVALID), 140))
    path = tmp_path / "molecules.csv"
    path.write_text("id,smiles\n" + "".join(f"m{n},{smiles}\n" for n, smiles in rows), "utf-8")
    return path


@pytest.fixture
def started(monkeypatch):
    """The processes that a test's readers start, which they do even for a small file."""
    processes = []

    def start(*arguments, **options):
        processes.append(subprocess.Popen(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(workers, "Popen", start)
    monkeypatch.setattr(workers, "_RECORDS_PER_WORKER", 1)
    monkeypatch.setattr(workers, "_CHUNK", 5)
    return processes


def records(path, cores):
    options = MoleculeOptions(strip_salts=True, stereochemistry=True)
    with read(path, ReadOptions(), options, Settings(max_nodes=12), cores) as source:
        for record in source.records:
            yield record if isinstance(record, Rejection) else (record[0], record[1].to_object())


def test_workers_parse_what_is_valid_as_the_reader_would(path, started, monkeypatch):
    expected, parsed_here, parse = list(records(path, 1)), set(), molecules.to_structure
    monkeypatch.setattr(
        molecules, "to_structure", lambda text, *rest: parsed_here.add(text) or parse(text, *rest)
    )
    assert list(records(path, 2)) == expected
    assert parsed_here == set(filter(None, INVALID))
    assert [process.poll() is not None for process in started] == [True, True]


def test_nothing_is_lost_when_workers_die(path, started):
    reading = records(path, 2)
    first = next(reading)
    for process in started:
        process.kill()
    assert [first, *reading] == list(records(path, 1))


def test_workers_end_with_a_reading_that_is_given_up(path, started):
    reading = records(path, 2)
    next(reading)
    reading.close()
    assert [process.poll() is not None for process in started] == [True, True]


@pytest.mark.parametrize("executable", ["/missing/python", "/usr/bin/viewer", None])
def test_the_reader_does_without_a_python_to_start(path, started, monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    assert list(records(path, 2)) == list(records(path, 1))
    assert not started
