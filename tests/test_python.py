"""The Python facade."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from harness import CHECKOUT, PLAN
from relook.engine import Relook, RelookError


def test_the_example_plugs_in_a_function(bare):
    def example():
        command = [sys.executable, CHECKOUT / "examples/function_reviewer.py", "plan.md"]
        return subprocess.run(command, cwd=bare.root, env=bare.env, capture_output=True, text=True, check=True).stdout

    assert example() == "changes_needed\nPR-001 open The plan has no rollback step\n"
    bare.write({"plan.md": PLAN + "Rollback: restore the dump.\n"})
    assert example() == "passed\nPR-001 fixed The plan has no rollback step\n"
    bare.verify()


def test_one_name_will_do_for_a_list_and_errors_cross_processes(bare, monkeypatch):
    monkeypatch.setattr("os.environ", bare.env)
    with Relook(bare.root, store=bare.folder / "store.db") as relook:
        assert relook.review(Path("plan.md"))["targets"] == ["plan.md"]
        assert relook.export("last", "bundle")["runs"] == 1
    with pytest.raises(RelookError) as caught:
        Relook(bare.root / "missing").runs()
    assert pickle.loads(pickle.dumps(caught.value)).code == "missing_target"
