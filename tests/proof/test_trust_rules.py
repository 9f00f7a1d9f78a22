"""How a chunk's reviewer earns and loses trust: a rule to a test."""

import pytest
from proof.chunks import Reviewer
from relook.events.reviewer import Demoted, Promoted


def test_each_level_is_earned_at_its_number_of_good_marks():
    reviewer = Reviewer(auto_promote=True)
    levels = [reviewer.mark("good").phase for _ in range(45)]
    assert [levels.index(level) + 1 for level in ("calibration", "delegation", "full")] == [9, 22, 45]
    assert {each.cause for each in reviewer.all(Promoted)} == {"automatic"}


def test_the_operator_promotes_one_level_at_a_time():
    reviewer = Reviewer().mark("good", 22)
    assert [reviewer.phase, reviewer.promote().phase, reviewer.promote().phase] == [
        "observation",
        "calibration",
        "delegation",
    ]
    assert [each.cause for each in reviewer.promote().all(Promoted)] == ["operator", "operator", "forced"]


@pytest.mark.parametrize(("decision", "level"), [("APPROVE", "observation"), ("FEEDBACK", "calibration")])
def test_a_bad_approval_costs_a_level_even_if_the_bound_holds(decision, level):
    assert Reviewer().mark("good", 20).promote().mark("bad", decision=decision).phase == level


def test_a_bad_mark_demotes_to_what_the_bound_earns():
    reviewer = Reviewer().promote().promote().mark("bad", decision="FEEDBACK").mark("bad")
    assert [each.cause for each in reviewer.all(Demoted)] == ["bad_mark", "bad_mark"]


def test_after_a_demotion_twenty_good_marks_are_owed():
    reviewer = Reviewer(auto_promote=True).mark("good", 9).mark("bad")
    assert [reviewer.mark("good", 19).phase, reviewer.mark("good").phase] == ["observation", "calibration"]


def test_the_level_in_the_metadata_is_honoured_as_far_as_it_is_earned_or_was_forced():
    reviewer = Reviewer().mark("good", 9).claim("full")
    assert (reviewer.phase, reviewer.last(Promoted).cause) == ("calibration", "metadata")
    assert (reviewer.claim("observation").phase, reviewer.last(Demoted).cause) == ("observation", "metadata")
    assert Reviewer().promote().claim("observation").claim("full").phase == "calibration"


@pytest.mark.parametrize("mark", ["good", None])
def test_correcting_or_removing_a_bad_mark_gives_back_the_levels_that_it_cost(mark):
    reviewer = Reviewer().promote().promote().mark("bad")
    assert [reviewer.phase, reviewer.correct(0, mark).phase] == ["observation", "delegation"]
    assert [each.cause for each in reviewer.all(Promoted)[2:]] == ["mark_corrected", "mark_corrected"]


def test_a_correction_leaves_what_the_other_bad_marks_cost():
    reviewer = Reviewer().mark("good", 90).promote().promote().promote().mark("bad", 2)
    assert [reviewer.phase, reviewer.correct(90).phase, reviewer.correct(91).phase] == [
        "calibration",
        "delegation",
        "full",
    ]


def test_a_correction_gives_back_no_more_than_was_lost():
    reviewer = Reviewer().mark("good", 45).promote().mark("bad")
    assert reviewer.correct(45).phase == "calibration"


def test_a_correction_gives_nothing_back_once_the_level_has_changed_for_another_reason():
    assert Reviewer().promote().promote().mark("bad").promote().correct(0).phase == "calibration"


def test_removing_a_good_mark_takes_no_promotion_back():
    assert Reviewer().mark("good", 9).promote().correct(0, None).phase == "calibration"
