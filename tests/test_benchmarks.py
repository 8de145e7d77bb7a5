"""A benchmark never reports a failure as a time."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])


def test_a_failed_side_fails_the_case_and_leaves_no_ratio(monkeypatch, capsys):
    from benchmarks import harness

    result = {"seconds": 1.0, "extra": 0, "peak": 0, "quality": {}}
    monkeypatch.setattr(harness, "_measured_apart", lambda case, side: None if side == "bad" else result)
    assert harness.run(harness.Case("case", list, {"good": len}), 2)
    assert "1.00×" in capsys.readouterr().out
    assert not harness.run(harness.Case("case", list, {"bad": len, "good": len}), 2)
    printed = capsys.readouterr().out
    assert "| bad | failed |" in printed and "| good | 1.000 s |" in printed and "×" not in printed


def test_a_failed_command_is_not_timed(python, tmp_path):
    script = f"""
import pathlib, sys
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from benchmarks.large import command
command(pathlib.Path("absent.npy"))
"""
    done = python("-c", script, check=False)
    assert done.returncode and "absent.npy" in done.stderr and "Traceback" not in done.stderr
