"""How a loop raises, repeats and closes issues: a rule to a test."""

import pytest
from proof.driver import FAILED
from proof.loops import GO, PLAN, PROTECTED, Loop, earlier_issue, no_go, report
from relook.events import loop as ev
from relook.events.replies import FixNote, FixSummary
from relook.projections.state.loop import FIXER

A, B = no_go("A"), no_go("B")
TWO_FILES = {PLAN: "v1", "b.md": "w1"}


def marked(marker, id="PR-007", severity="H"):
    return no_go(report("reworded", severity, marker=marker, marked_id=id))


def test_ids_follow_persona_order_and_go_on_from_the_highest():
    run = Loop(earlier=[earlier_issue(id="PR-999", status="fixed")]).answer("b", B).review(A)
    assert [(each.id, each.description) for each in run.state.issues.values()] == [("PR-1000", "A"), ("PR-1001", "B")]


def test_one_problem_is_one_issue_with_the_highest_severity_and_every_reporter():
    issue = Loop().review(no_go(report("mild", "L", location="x")), no_go(report("grave", "M", location="x"))).issue()
    assert (issue.severity, issue.description, issue.raised_by) == ("M", "grave", ("a", "b"))
    assert (issue.location, issue.verified, issue.origin, issue.home) == ("x", False, "run", "specs")


def test_an_issue_follows_the_file_of_a_verified_report():
    placed = report("A", "M", path="b.md", verified=True)
    issue = Loop(files=TWO_FILES).review(A, no_go(placed)).issue()
    assert (issue.path, issue.digest, issue.verified) == ("b.md", "w1", True)


@pytest.mark.parametrize(("files", "path"), [({PLAN: "v1"}, PLAN), (TWO_FILES, "specs")])
def test_an_issue_with_no_place_follows_the_whole_target(files, path):
    assert Loop("a", files=files, targets=()).review(A).issue().path == path


@pytest.mark.parametrize(("verified", "place"), [(True, ("b.md", "b.md:3")), (False, (PLAN, ""))])
def test_a_repeat_moves_an_issue_only_to_a_place_that_exists(verified, place):
    again = report("old", location="b.md:3", path="b.md", verified=verified)
    run = Loop("a", earlier=[earlier_issue()], files=TWO_FILES).review(no_go(again))
    assert (run.issue(7).path, run.last(ev.IssueRepeated).location) == place


@pytest.mark.parametrize(
    ("was", "said", "now", "new"),
    [("H", "LM", "H", False), ("H", "LC", "C", False), ("M", "LH", "H", True), ("L", "ML", "M", False)],
)
def test_a_repeat_keeps_its_id_and_is_new_only_if_it_starts_to_block(was, said, now, new):
    run = Loop(earlier=[earlier_issue(severity=was)]).review(*(no_go(report("old", each)) for each in said))
    repeat = run.last(ev.IssueRepeated)
    assert (list(run.statuses), repeat.severity, repeat.new, repeat.reopened) == (["PR-007"], now, new, False)
    assert run.issue(7).raised_by == ("a", "b")


def test_a_report_that_is_grouped_with_a_repeat_joins_it():
    run = Loop(earlier=[earlier_issue()]).review(no_go(report("old", location="x")), no_go(report("B", location="x")))
    assert (list(run.statuses), run.issue(7).raised_by) == (["PR-007"], ("a", "b"))


def test_a_dup_of_a_fixed_issue_is_discarded_on_the_record():
    run = Loop("a", earlier=[earlier_issue(status="fixed")]).review(marked("dup"))
    assert run.phase == "passed"
    assert run.all(ev.ReportDiscarded) == [
        ev.ReportDiscarded(id="PR-007", by="a", description="reworded", because="fixed")
    ]


def test_a_dup_of_a_fix_that_was_taken_out_is_a_regression():
    run = Loop("a", earlier=[earlier_issue(status="fixed")]).review(A).fix("v2").capture(taken_out=("PR-007",))
    assert run.review(marked("dup")).issue(9).regression_of == "PR-007"


def test_an_unmarked_report_of_a_fixed_issue_is_one_regression():
    replies = [no_go(report("old", location=place)) for place in "xy"]
    run = Loop(earlier=[earlier_issue(status="fixed")]).review(*replies)
    assert (list(run.statuses), run.issue(8).regression_of, run.issue(8).raised_by) == (
        ["PR-008"],
        "PR-007",
        ("a", "b"),
    )


def test_still_reopens_a_fixed_issue():
    run = Loop("a", earlier=[earlier_issue(status="fixed")]).review(marked("still"))
    assert (run.statuses, run.last(ev.IssueRepeated).reopened) == ({"PR-007": "open"}, True)


@pytest.mark.parametrize("marker", ["dup", "still"])
def test_a_marker_with_an_unknown_id_says_nothing(marker):
    assert Loop("a").review(marked(marker)).statuses == {"PR-001": "open"}
    run = Loop("a", earlier=[earlier_issue("reworded", status="fixed")]).review(marked(marker, "PR-099"))
    assert run.issue(8).regression_of == "PR-007"


@pytest.mark.parametrize(("was", "said", "phase"), [("H", "C", "passed"), ("M", "M", "passed"), ("M", "H", "fixing")])
def test_a_dismissal_holds_unless_a_report_raises_it_to_blocking(was, said, phase):
    run = Loop("a", earlier=[earlier_issue(status="dismissed", severity=was)]).review(no_go(report("old", said)))
    assert run.phase == phase
    assert [(each.because, each.by) for each in run.all(ev.ReportDiscarded)] == [("dismissed", "a")] * (
        phase == "passed"
    )


def test_silence_closes_nothing():
    run = Loop("a").review(A).fix("v2", "remaining").review(GO)
    assert (run.statuses, run.asked) == ({"PR-001": "open"}, [FIXER])


@pytest.mark.parametrize(("status", "closing"), [("fixed", ev.IssueFixed), ("rejected", ev.IssueRejected)])
def test_a_claim_holds_once_its_reporters_have_checked_it(status, closing):
    run = Loop().review(A, GO).fix("v2", status)
    assert (run.statuses, bool(run.last(ev.ClaimMade).fix)) == ({"PR-001": "open"}, status == "fixed")
    assert (run.review(GO, GO).phase, run.statuses) == ("passed", {"PR-001": status})
    assert (run.last(closing).confirmed_by, run.issue().note) == (("a",), "why")
    assert len(run.issue().fix) == (status == "fixed")


def test_a_claim_waits_for_each_reporter():
    run = Loop().review(A, A).fix("v2").review(GO, FAILED)
    assert (run.ending, run.statuses) == (("failed", "incomplete"), {"PR-001": "open"})
    assert run.resume().review(GO, FAILED).all(ev.ClaimUpheld) == [ev.ClaimUpheld(id="PR-001", by=("a",))]
    assert run.resume().review(GO, GO).phase == "passed"


def test_upholding_a_claim_counts_in_a_later_iteration():
    run = Loop().review(A, A).fix("v2").review(B, FAILED)
    assert run.last(ev.FixRequested).issues == ("PR-002",)
    assert run.fix("v3").review(FAILED, GO).statuses == {"PR-001": "fixed", "PR-002": "open"}


def test_a_report_at_any_severity_reopens_a_claim_and_the_others_are_still_checked():
    run = Loop("a").review(no_go("A", "B")).fix("v2").review(marked("dup", "PR-001", "L"))
    assert (run.statuses, run.issue().severity) == ({"PR-001": "open", "PR-002": "fixed"}, "H")
    assert run.last(ev.IssueRepeated).reopened


def test_replies_on_files_that_changed_confirm_nothing():
    assert Loop("a").review(A).fix("v2").capture().edit({PLAN: "v3"}).review(GO).statuses == {"PR-001": "open"}


@pytest.mark.parametrize(
    ("fix", "because", "note"),
    [
        ({}, "void", "the fixer called it fixed, but changed no file"),
        ({"version": "v2", "refused": PROTECTED}, "void", "the fix does not count, as it edited a protected file"),
        ({"version": "v2", "status": "cannot_fix"}, "cannot_fix", "why"),
        ({"version": "v2", "status": "remaining"}, "remaining", "why"),
    ],
)
def test_what_is_no_fix_makes_no_claim(fix, because, note):
    run = Loop("a").review(A).fix(**fix)
    run = run.review(GO) if fix else run
    assert (run.statuses, run.last(ev.IssueLeftOpen).because, run.issue().note) == ({"PR-001": "open"}, because, note)


def test_a_rejection_needs_no_edit():
    assert Loop("a").review(A).fix(status="rejected").review(GO).phase == "passed"


@pytest.mark.parametrize("status", ["fixed", "rejected"])
def test_the_fixers_word_closes_an_advisory_issue(status):
    issue = Loop("a").review(no_go("A", report("B", "M"))).fix("v2", status).issue(2)
    assert (issue.status, issue.note, len(issue.fix)) == (status, "why", status == "fixed")


def test_the_fixer_is_heard_only_on_what_it_was_given():
    notes = (FixNote(id="PR-001", status="rejected"), FixNote(id="PR-003", status="rejected"))
    run = Loop().review(A, GO).fix("v2").review(FAILED, no_go("B", "C")).fix(said=FixSummary(notes=notes))
    assert {id: each.made.claim for id, each in run.state.issues.claims.items()} == {
        "PR-001": "fixed",
        "PR-003": "rejected",
    }


def test_a_fix_is_the_edit_to_the_issues_file_or_else_every_edit():
    run = Loop("a", files=TWO_FILES, targets=()).review(no_go(report("A", path="b.md"), "B"))
    claims = run.edit({"b.md": "w2"}).fix("v2").all(ev.ClaimMade)
    assert [[change.path for change in claim.fix] for claim in claims] == [["b.md"], [PLAN, "b.md"]]


def test_an_open_issue_brings_its_reporter_at_any_depth():
    assert Loop("abc", depth="light").asked == ["a"]
    old = [earlier_issue(raised_by=("c",)), earlier_issue("done", id="PR-008", raised_by=("b",), status="fixed")]
    run = Loop("abc", depth="light", earlier=old)
    assert (run.asked, run.statuses) == (["a", "c"], {"PR-007": "open"})


def test_an_edited_file_is_a_claim_of_a_fix_by_hand():
    run = Loop("a", earlier=[earlier_issue(digest="v0")])
    assert (run.last(ev.ClaimMade).by, run.statuses) == ("hand", {"PR-007": "open"})
    assert (run.review(GO).phase, run.issue(7).note) == ("passed", "fixed by hand")


@pytest.mark.parametrize(("untouched", "status"), [((), "fixed"), (("PR-002",), "open")])
def test_an_edit_far_from_an_advisory_issue_is_no_claim(untouched, status):
    said = FixSummary(notes=(FixNote(id="PR-001", status="fixed"),))
    run = Loop("a").review(no_go("A", report("B", "M"))).fix("v2", said=said)
    assert run.edit({PLAN: "v3"}).capture(untouched=untouched).review(GO).issue(2).status == status


def test_every_persona_checks_for_a_reporter_that_is_gone():
    old = [earlier_issue(digest="v0", raised_by=("gone",))]
    assert Loop(earlier=old).review(GO, FAILED).statuses == {"PR-007": "open"}
    assert Loop(earlier=old).review(GO, GO).statuses == {"PR-007": "fixed"}


def test_the_checks_cannot_vouch_for_what_a_model_found():
    run = Loop("a", earlier=[earlier_issue(digest="v0")], builtin=("a",)).review(GO)
    assert (run.ending, "PR-007" in run.state.detail) == (("changes_needed", "unchecked"), True)


@pytest.mark.parametrize(("builtin", "status"), [("ab", "fixed"), ("a", "open")])
def test_an_issue_that_only_tools_raised_closes_when_they_no_longer_find_it(builtin, status):
    run = Loop(earlier=[earlier_issue(key="k", raised_by=("a", "b"))], builtin=tuple(builtin)).review(GO, GO)
    assert run.statuses == {"PR-007": status}
    assert [(e.note, e.confirmed_by) for e in run.all(ev.IssueFixed)] == [("no longer found", ("a", "b"))] * (
        status == "fixed"
    )


def test_a_tools_report_still_counts_when_the_iteration_is_resumed():
    run = Loop(builtin=("a",)).review(no_go(report("A", "M", key="k")), FAILED).resume().review(GO, GO)
    assert (run.phase, run.statuses) == ("passed", {"PR-001": "open"})


@pytest.mark.parametrize(("gate", "severity"), [("Tests", "C"), ("types", "C"), ("lint", "H")])
def test_a_failed_gate_is_an_issue_until_it_passes(gate, severity):
    run = Loop("a", gates=[gate]).gate(gate, "failed").review(GO)
    assert (run.issue().severity, run.issue().raised_by) == (severity, (f"gate:{gate}",))
    assert run.fix("v2").capture().gate(gate, "failed").review(GO).statuses == {"PR-001": "open"}
    assert run.fix("v3", "remaining").capture().gate(gate, "passed").review(GO).phase == "passed"


def test_a_skipped_gate_confirms_nothing_and_is_not_counted():
    run = Loop("a", gates=["x", "y", "z"]).gate("x", "failed").gate("y", "passed").gate("z", "skipped").review(GO)
    assert run.all(ev.GatesEnded) == [ev.GatesEnded(passed=1, total=2)]
    run.fix("v2").capture().gate("x", "skipped").gate("y", "passed").gate("z", "passed").review(GO)
    assert run.ending == ("changes_needed", "unchecked")


@pytest.mark.parametrize(
    ("known", "statuses"),
    [
        ([("dismissed", "v1")], {"PR-001": "dismissed"}),
        ([("dismissed", "v0")], {"PR-002": "open"}),
        ([("fixed", "v1"), ("dismissed", "v1")], {"PR-002": "dismissed"}),
        ([("dismissed", "v1"), ("open", "v1")], {"PR-002": "open"}),
    ],
)
def test_a_gates_failure_stays_dismissed_only_on_the_content_that_it_failed_on(known, statuses):
    gate = {"key": "gate:lint", "raised_by": ("gate:lint",)}
    old = [earlier_issue(id=f"PR-00{n}", status=s, digest=d, **gate) for n, (s, d) in enumerate(known, 1)]
    assert Loop("a", gates=["lint"], earlier=old).gate("lint", "failed").review(GO).statuses == statuses


def test_a_gates_open_issue_comes_before_its_dismissed_one():
    run = Loop("a", gates=["lint"]).gate("lint", "failed").review(A)
    run.dismiss(run.issue()).fix("v2").capture().gate("lint", "failed").review(GO).fix("v1").go_on()
    assert run.capture().gate("lint", "failed").review(GO).last(ev.IssueRepeated).id == "PR-003"


def test_two_known_issues_stay_two_though_their_reports_are_grouped():
    old = [earlier_issue("A", digest="v0"), earlier_issue("B", id="PR-008", digest="v0")]
    run = Loop(earlier=old).review(*(no_go(report(each, location="x")) for each in "AB"))
    assert run.statuses == {"PR-007": "open", "PR-008": "open"}


def test_discarded_reports_do_not_join_new_ones_together():
    dups = no_go(*(report("old", marker="dup", marked_id="PR-007", location=place) for place in "xy"))
    run = Loop(earlier=[earlier_issue(status="fixed")]).review(
        dups, no_go(report("A", location="x"), report("B", location="y"))
    )
    assert list(run.statuses) == ["PR-008", "PR-009"]
