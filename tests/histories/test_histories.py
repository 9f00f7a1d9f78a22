"""Histories of real git and relook, in which no gate may open unearned or stay closed for good."""

import os
import subprocess
import sys

import pytest
from harness import CHECKOUT
from histories import machine

FORMAT_1 = "73ddc18"


def sound(history):
    if history.failure:
        pytest.fail(history.report(), pytrace=False)
    return history


@pytest.mark.parametrize("seed", range(6))
def test_a_generated_history_has_no_false_pass_and_no_dead_end(seed):
    sound(machine.generate(seed))


def test_the_gate_opens_on_mended_code_and_closes_when_the_fault_returns():
    history = sound(machine.replay("once,main,early fix_then_bring_back:1 mend:1"))
    assert history.counts["gates", "open"]
    assert history.counts["issues", "reopened"]


def test_an_issue_follows_a_rename_of_which_only_the_new_name_is_staged():
    sound(machine.replay("once,main,late rename_with_an_issue:544 review_staged:320"))


def test_the_oracle_catches_the_first_release_passing_a_staged_fault(tmp_path):
    if subprocess.run(["git", "cat-file", "-e", FORMAT_1], cwd=CHECKOUT, capture_output=True).returncode:
        pytest.skip(f"this clone lacks the commit {FORMAT_1}")
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    env |= {"HISTORY_SOURCE": FORMAT_1, "HISTORY": "always,main,early stage_then_fix:1"}
    command = [sys.executable, "-m", "histories"]
    done = subprocess.run(command, cwd=CHECKOUT / "tests", env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "false pass: " in done.stdout, done.stdout + done.stderr
    assert "without the operator's word" in done.stdout
