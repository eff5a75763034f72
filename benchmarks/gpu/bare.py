"""Importing cfgdb's index from a checkout, on a machine with little more than torch and numba."""

import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

# What the index touches of these when it is imported. The benchmark calls none of it.
_STAND_INS = {
    "cfgdb": {"__path__": [str(Path(__file__).parents[2] / "cfgdb")], "Client": object},
    "faiss": {"omp_get_max_threads": None, "omp_set_num_threads": None},
    "pydantic": {"BaseModel": object, "ConfigDict": dict, "Field": lambda default=0, **_: default},
}


def do_without_what_is_missing() -> list[str]:
    """What a whole database needs and this machine lacks."""
    missing = [name for name in ("faiss", "lark", "lmdb", "pydantic") if not find_spec(name)]
    if not any(metadata.distributions(name="cfgdb")):
        missing.append("cfgdb")
    for name, contents in _STAND_INS.items():
        if name in missing or (name == "cfgdb" and missing):
            sys.modules[name] = ModuleType(name)
            vars(sys.modules[name]).update(contents)
    return missing
