"""schemathesis makes requests from the OpenAPI schema, and holds the replies to it."""

import subprocess
import sys

from tests.conftest import serving
from tests.fuzz.conftest import SCALE, SEED

KEY = "s3cret"

CONFIGURATION = """
# No schema can say which texts are CFQL, or which bytes are a file of graphs.
checks.positive_data_acceptance.enabled = false

# A form turns any value into text, so one of the wrong type arrives as one of the right type.
[[operations]]
include-path-regex = "files$"
checks.positive_data_acceptance.enabled = false
checks.negative_data_rejection.enabled = false
"""


def test_the_schema_is_accurate(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with serving(tmp_path / "db", CFGDB_API_KEY=KEY) as (_, url):
        options = {
            "--header": f"Authorization: Bearer {KEY}",
            "--phases": "examples,fuzzing" if SCALE == 1 else "examples,coverage,fuzzing,stateful",
            "--max-examples": 5 * SCALE,
            "--seed": SEED,
            "--generation-database": "none",
        }
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
        command += [f"{name}={value}" for name, value in options.items()]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Tested: 8" in run.stdout
