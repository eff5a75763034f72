"""Ray's defaults contact outside addresses, so its tests run in namespaces of their own."""

import os
import sys
from pathlib import Path

import pytest

from benchmarks.shards import cluster
from cfgdb.clients.cli import main

_IN_CI = "golden or each_kind or ties or brute_force or random_writes or killing or joined"
"""ALL_RAY_TESTS=1 runs the other oracle tests too."""


def test_golden_scripts_oracle_tests_and_kills_on_a_cluster(tmp_path):
    if obstacle := cluster.obstacle():
        pytest.skip(obstacle)
    tests = str(Path(__file__).with_name("on_ray.py"))
    options = ["-q", "--exitfirst", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}"]
    options += [] if os.environ.get("ALL_RAY_TESTS") else ["-k", _IN_CI]
    assert cluster.run_isolated([sys.executable, "-m", "pytest", *options, tests], 900) == 0


@pytest.mark.parametrize("flags", [["--shards", "2"], ["--ray", "head:6379"]])
def test_the_two_flags_go_together(tmp_path, capsys, flags):
    assert main(["serve", "--data", str(tmp_path / "data"), *flags]) == 1
    assert "--ray and --shards together" in capsys.readouterr().err
