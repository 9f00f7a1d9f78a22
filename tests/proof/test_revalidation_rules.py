"""How a committee's fix requests are checked again: a rule to a test."""

import pytest
from proof.committees import (
    ABSTAIN,
    ARCHITECT,
    ASKS,
    CODE,
    SRE,
    VETO,
    YES,
    Committee,
    confirms,
    debt,
    finding,
    says,
    step,
)
from proof.driver import FAILED
from relook.events import committee as ev
from relook.events.files import Skipped
from relook.events.replies import Checked, FixItem


def names(*requests, position="VETO"):
    return says(position, *(FixItem(id=id, title="still so") for id in requests))


@pytest.mark.parametrize(
    ("seen", "resolved"),
    [
        ({}, True),
        ({"findings": [finding()]}, False),
        ({"findings": [finding(path="b.py", rule="other")]}, False),
        ({"findings": [finding("renamed")]}, False),
        ({"findings": [finding("moved", path="b.py")], "version": None}, False),
        ({"findings": [finding("elsewhere", path="b.py")]}, True),
        ({"findings": [finding("another", rule="other")]}, True),
        ({"findings": [finding(severity="LOW")]}, True),
        ({"findings": [finding(preexisting=True)]}, True),
        ({"unparsed": [Skipped(path=CODE, reason="syntax")]}, False),
        ({"unparsed": [Skipped(path="b.py", reason="syntax")]}, True),
    ],
)
def test_code_checks_its_own_findings_again(seen, resolved):
    run = Committee(findings=[finding()]).round(YES, YES).revalidate(**seen)
    unresolved = (("changes_needed", "revalidation"), "FIX-001 is not resolved")
    assert (run.ending, run.state.detail) == ((("passed", None), "") if resolved else unresolved)


def test_a_secret_is_looked_for_even_in_a_file_that_does_not_parse():
    run = Committee(findings=[finding(rule="secret")]).round(YES, YES)
    assert run.revalidate(unparsed=[Skipped(path=CODE, reason="syntax")]).phase == "passed"


def test_one_finding_does_not_hold_its_neighbour_open():
    run = Committee(findings=[finding("x"), finding("y")]).round(YES, YES).revalidate(findings=[finding("x")])
    assert run.last(ev.Revalidated).resolved == ("FIX-002",)


@pytest.mark.parametrize(
    ("said", "resolved"),
    [
        (YES, ("FIX-001", "FIX-002")),
        (VETO, ()),
        (ABSTAIN, ()),
        (names("FIX-001"), ("FIX-002",)),
        (names("FIX-001", "FIX-002"), ()),
        (names("FIX-001", position="ABSTAIN"), ()),
        (names("FIX-009", position="SYNTHESIS"), ()),
    ],
)
def test_a_members_items_go_back_to_that_member(said, resolved):
    run = Committee().round(says("SYNTHESIS", "A", "B"), YES).revalidate(said)
    assert (run.state.round.members, run.last(ev.Revalidated).resolved) == ((ARCHITECT,), resolved)


@pytest.mark.parametrize(
    ("said", "resolved"),
    [
        (confirms("FIX-001"), ("FIX-001", "FIX-002")),
        (confirms("FIX-001", "New"), ("FIX-001",)),
        (confirms("FIX-002", "New", position="VETO"), ("FIX-002",)),
        (confirms("FIX-001", FixItem(id="FIX-002", title="still so"), position="VETO"), ("FIX-001",)),
        (confirms("FIX-001", FixItem(id="FIX-002", title="B", severity="CRITICAL"), position="VETO"), ("FIX-001",)),
        (says("SYNTHESIS", "New", checked=(Checked(id="FIX-001", holds=False),)), ()),
    ],
)
def test_a_confirmation_resolves_its_own_request_though_the_member_has_other_items(said, resolved):
    run = Committee().round(says("SYNTHESIS", "A", "B"), YES).revalidate(said)
    assert run.last(ev.Revalidated).resolved == resolved


@pytest.mark.parametrize(
    "said",
    [
        confirms("FIX-001", position="VETO"),
        confirms("FIX-001", position="ABSTAIN"),
        confirms("FIX-001", "New", position="ABSTAIN"),
        confirms("FIX-001", FixItem(id="FIX-001", title="still so")),
        confirms("FIX-001", "Add a test"),
        confirms("FIX-001", FixItem(title="Add a test", severity="CRITICAL"), position="VETO"),
    ],
)
def test_a_confirmation_counts_for_nothing_if_the_rest_of_the_reply_takes_it_back(said):
    assert Committee().round(ASKS, YES).revalidate(said).problems == ("FIX-001 is not resolved",)


@pytest.mark.parametrize(
    ("item", "problem"),
    [
        ({"title": "New"}, "FIX-003 is new and CRITICAL"),
        ({"title": "New", "id": "FIX-002"}, "FIX-001 is not resolved"),
        ({"title": "B"}, "FIX-001 is not resolved"),
    ],
)
def test_no_critical_item_gets_by_beside_a_confirmation(item, problem):
    said = confirms("FIX-001", FixItem(severity="CRITICAL", **item), position="VETO")
    assert Committee().round(ASKS, says("SYNTHESIS", "B")).revalidate(said, YES).problems == (problem,)


@pytest.mark.parametrize(
    ("position", "severity", "problems"),
    [
        ("VETO", "HIGH", ("FIX-002 is new and HIGH",)),
        ("VETO", "LOW", ("FIX-002 is new and LOW",)),
        ("SYNTHESIS", "HIGH", ("FIX-002 is new and HIGH",)),
        ("SYNTHESIS", "MEDIUM", ()),
    ],
)
def test_nor_does_a_veto_or_a_high_item(position, severity, problems):
    said = confirms("FIX-001", FixItem(title="New", severity=severity), position=position)
    assert Committee().round(ASKS, YES).revalidate(said).problems == problems


@pytest.mark.parametrize(("second", "phase"), [(YES, "passed"), (ABSTAIN, "changes_needed")])
def test_a_merged_request_needs_the_word_of_each_who_raised_it(second, phase):
    assert Committee().round(ASKS, ASKS).revalidate(YES, second).phase == phase


def test_nobody_is_asked_twice_about_the_same_content():
    run = Committee().round(says("SYNTHESIS", "A", "B"), YES).revalidate(version="v1")
    assert run.state.detail == "FIX-001 is not resolved; FIX-002 is not resolved"
    assert run.revalidate(names("FIX-001")).revalidate().problems == ("FIX-001 is not resolved",)
    assert run.revalidate(VETO, version="v3").revalidate(version="v3").phase == "changes_needed"
    assert run.revalidate(YES, version="v1").phase == "passed"


def image(digest, reason="binary"):
    return (Skipped(path="a.png", reason=reason, digest=digest),)


@pytest.mark.parametrize(
    ("reviewed", "now", "asked"),
    [
        ({"steps": [step("644:a")]}, {"steps": [step("644:a")]}, []),
        ({"steps": [step("644:a")]}, {"steps": [step("755:a")]}, [ARCHITECT]),
        ({"steps": [step("644:a")]}, {"steps": [step("644:a"), step("644:b", "a.png")]}, [ARCHITECT]),
        ({"skipped": image("a")}, {"skipped": image("a", "too large")}, []),
        ({"skipped": image("a")}, {"skipped": image("b")}, [ARCHITECT]),
        ({"skipped": image("a")}, {"skipped": image("a"), "steps": [step("644:a")]}, []),
    ],
)
def test_a_files_mode_and_a_file_that_is_not_shown_are_content_too(reviewed, now, asked):
    assert Committee(**reviewed).round(ASKS, YES).ask_again(**now).asked == asked


def test_a_new_critical_finding_is_raised_once():
    found = [finding("new", "CRITICAL", rule="cycle"), finding("old", "CRITICAL", preexisting=True)]
    run = Committee(findings=[finding()]).round(YES, YES).revalidate(findings=found)
    assert (run.problems, run.state.requests["FIX-002"].raised_by) == (
        ("FIX-002 is new and CRITICAL",),
        ("Revalidation",),
    )
    assert run.revalidate(findings=found).problems == ("FIX-002 is not resolved",)


@pytest.mark.parametrize(
    ("item", "raised"),
    [
        ({"title": "New"}, True),
        ({"title": "Add a test"}, False),
        ({"title": "New", "id": "FIX-001"}, False),
        ({"title": "New", "severity": "HIGH"}, False),
    ],
)
def test_a_member_can_raise_only_what_is_new_and_critical(item, raised):
    run = Committee().round(ASKS, YES).revalidate(says("VETO", FixItem(**{"severity": "CRITICAL"} | item)))
    assert [each.raised_by for each in run.state.requests.values()] == [(ARCHITECT,)] * (1 + raised)


@pytest.mark.parametrize(
    ("debts", "why", "problems"),
    [
        ([debt(weight=5), debt("debt-FIX-001", 16)], "later", ()),
        ([debt(weight=6)], "2 days", ()),
        ([debt(weight=6)], "later", ("FIX-001 cannot stay deferred at MODERATE_PRESSURE",)),
    ],
)
def test_a_deferral_is_weighed_against_the_other_debts(debts, why, problems):
    assert Committee().round(ASKS, YES).resolve("FIX-001", why).revalidate(debts=debts).problems == problems


def test_a_deferred_item_is_not_put_to_its_member():
    run = Committee().round(ASKS, says("SYNTHESIS", "B")).resolve("FIX-001", "later").revalidate(YES)
    assert (run.phase, run.state.round.members, run.last(ev.Revalidated).resolved) == ("passed", (SRE,), ("FIX-002",))


def test_a_members_word_on_its_other_items_does_not_resolve_a_deferred_one():
    run = Committee().round(says("SYNTHESIS", "A", "B"), YES).resolve("FIX-001", "later")
    assert run.revalidate(YES, debts=[debt(weight=16)]).problems == ("FIX-001 cannot stay deferred at HIGH_PRESSURE",)


@pytest.mark.parametrize(("repaid", "phase"), [("d", "passed"), ("debt-FIX-001", "changes_needed")])
def test_critical_pressure_wants_an_older_debt_repaid(repaid, phase):
    debts = [debt(id, 31, repaid=id == repaid) for id in ("d", "debt-FIX-001")]
    run = Committee(findings=[finding()]).round(YES, YES).resolve("FIX-001", "later").revalidate(debts=debts)
    assert (run.phase, run.state.repaid) == (phase, (repaid,))


def test_the_members_word_on_a_debt_lasts_and_codes_is_checked_again():
    debts = [debt("word", checkable=False), debt("unspoken", checkable=False), debt("code", repaid=True)]
    run = Committee(findings=[finding()], debts=debts).round(*[says("SYNTHESIS", repaid=("word",))] * 2)
    assert run.revalidate(debts=[*debts[:2], debt("code")]).state.repaid == ("word",)


@pytest.mark.parametrize(
    ("builtin", "replies", "passes"),
    [
        ((), (YES, FAILED), False),
        ((), (VETO, FAILED), False),
        ((), (YES, ABSTAIN), False),
        ((), (VETO, YES), True),
        (ev.MEMBERS, (ABSTAIN, ABSTAIN), True),
    ],
)
def test_fixes_pass_nothing_for_a_committee_that_never_decided(builtin, replies, passes):
    run = Committee(findings=[finding()], builtin=builtin, max_iterations=1).round(*replies)
    run.revalidate(*[YES] * (VETO in replies))
    assert run.problems == (
        () if passes else ("the committee never came to a decision; run `relook committee review`",)
    )


def test_a_silent_member_fails_a_revalidation_which_resumes():
    run = Committee().round(ASKS, ASKS).revalidate(FAILED, FAILED)
    assert run.ending == ("failed", "incomplete")
    assert run.state.detail == f"no readable answer from {ARCHITECT}: timed out; {SRE}: timed out"
    assert run.edit({CODE: "v3"}).resume().ending == ("failed", "stale")
    assert run.state.detail.endswith("`relook committee revalidate`")
    assert run.edit({CODE: "v2"}).resume().round(YES, YES).phase == "passed"


def test_content_that_a_failed_revalidation_saw_is_not_judged():
    assert Committee().round(ASKS, YES).revalidate(FAILED).revalidate(YES).phase == "passed"


def test_a_revalidation_has_a_budget_of_its_own():
    run = Committee(budget={"calls": 2}).round(ASKS, ASKS).revalidate(FAILED)
    assert (run.ending, SRE in run.state.detail) == (("failed", "budget"), True)
    assert run.revalidate(YES, YES).phase == "passed"
