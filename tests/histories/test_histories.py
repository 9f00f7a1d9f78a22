"""Histories of real git and relook, in which no gate may open unearned or stay closed for good."""

import os
import subprocess
import sys

import pytest
from harness import CHECKOUT
from histories import machine, planted

FORMAT_1 = "73ddc18"


def sound(history):
    if history.failure:
        pytest.fail(history.report(), pytrace=False)
    return history


@pytest.mark.parametrize("seed", range(3))
def test_a_generated_history_has_no_false_pass_and_no_dead_end(seed):
    sound(machine.generate(seed))


def test_the_gate_opens_on_mended_code_and_closes_when_the_fault_returns():
    history = sound(machine.replay("once,main,early fix_then_bring_back:1 mend:1"))
    assert history.counts["gates", "open"]
    assert history.counts["issues", "reopened"]


def test_an_issue_follows_a_rename_of_which_only_the_new_name_is_staged():
    sound(machine.replay("once,main,late rename_with_an_issue:544 review_staged:320"))


def test_a_pass_is_carried_over_a_clean_rebase_and_a_revoked_one_is_not_reused():
    history = sound(machine.replay("once,main,early pass_then_rebase_cleanly:1 revoke:1 split_prompts:1"))
    assert history.counts["reuse", "runs that reused another"]
    assert history.counts["reuse", "runs that carried a file"]
    assert history.counts["operator", "revoked passes"]
    assert history.counts["answers", "to a part"]


def test_a_follow_up_that_is_shown_again_from_a_new_base_has_a_cause():
    history = sound(machine.replay("once,main,early review_only_the_last_commit:263 stage_then_fix:143 review:665"))
    assert history.counts["reuse", "steps shown again, with a cause"]


def test_a_chunk_is_not_approved_on_what_a_recalled_model_read():
    sound(machine.replay("once,main,late revoke_amid_a_chunk:1 mend:1"))


@pytest.mark.parametrize("name", planted.FAULTS)
def test_a_fault_to_plant_still_fits_the_code(name):
    assert planted.planted(name)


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
