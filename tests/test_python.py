"""The Python facade."""

import subprocess
import sys

from harness import CHECKOUT, PLAN


def test_the_example_plugs_in_a_function(bare):
    def example():
        command = [sys.executable, CHECKOUT / "examples/function_reviewer.py", "plan.md"]
        return subprocess.run(command, cwd=bare.root, env=bare.env, capture_output=True, text=True, check=True).stdout

    assert example() == "changes_needed\nPR-001 open The plan has no rollback step\n"
    bare.write({"plan.md": PLAN + "Rollback: restore the dump.\n"})
    assert example() == "passed\nPR-001 fixed The plan has no rollback step\n"
    bare.verify()
