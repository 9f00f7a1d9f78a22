from pathlib import Path

import pytest
from relook.engine.checks.catalog import inspect

FEATURE = Path(__file__).parents[3] / "shared/corpus/loop/feature"


@pytest.mark.parametrize(
    ("text", "severities"),
    [
        ("[a](gone.md)", "H"),
        ("![a](gone.png)", "H"),
        ('<img src="gone.png">', "H"),
        ("[a][ref]\n\n[ref]: gone.md", "H"),
        ("[a](src/planned.py)", "M"),
        ("[a](#nowhere) [b](é%20b.md#nowhere)", "MM"),
        ("[a](<é b.md#set-up--run>) [b](é%20b.md#set-up--run-1) [c](é%20b.md#own) [d](é%20b.html) [e](#)", ""),
        ("[a](https://x.invalid/a.md) [b](/site.md) [c](../../issues) [d](mailto:a@b) [e](plan.md:12)", ""),
        ("`[a](gone.md)` <!-- [a](gone.md) -->\n\n```\n[a](gone.md)\n```", ""),
        ("[a](gone.md) <!-- relook: ignore -->", ""),
        (f"[a]({'n' * 300}.md) [b](%00.md)", "HH"),
    ],
)
def test_links(review, text, severities):
    other = '# Set up & `run`\n\n# Set up & `run`\n\n<a id="own"></a>\n'
    assert "".join(report.severity for report in review({"plan.md": text, "é b.md": other})) == severities


@pytest.mark.parametrize(
    "text",
    [
        "**Owner**: TBD",
        "- TBD",
        "## Rollback: TBD",
        "The retention period is TBD.",
        "TODO: describe the rollback",
        "- FR-1: Users sign in with [NEEDS CLARIFICATION: which method, such as SSO?]",
        "**Language/Version**: NEEDS CLARIFICATION",
        "# Feature Specification: [FEATURE NAME]",
        "**Branch**: [###-feature-name]",
        "[Describe this user journey]",
        "Rollback plan with dates: TBD",
        "Placeholder image: TBD",
    ],
)
def test_a_placeholder_blocks(blockers, text):
    assert blockers({"plan.md": f"---\ntitle: x\n---\n\n{text}\n"}) == [("H", "plan.md:5")]


@pytest.mark.parametrize(
    "text",
    [
        "- [x] No [NEEDS CLARIFICATION] markers remain",
        "Mark open points with [NEEDS CLARIFICATION: specific question]",
        "Write `TBD` or `TODO: x` where unsure.",
        'Never answer "TBD".',
        "Build a TODO app.",
        "Remove all TODO: comments",
        "States: TODO, DOING, DONE",
        "## TODO",
        "| Task | Status |\n|-|-|\n| a | TODO |",
        "<!--\nTODO: later\n-->",
        "```\nOwner: TBD\n```",
        "~~Owner: TBD~~ Owner: the platform team",
        "- [ ] T1 [P] [US1] Log [ERROR] lines with a [DATE] prefix",
    ],
)
def test_a_mention_does_not_block(blockers, text):
    assert blockers({"plan.md": text}) == []


def test_templates_and_readmes_may_hold_placeholders(blockers):
    assert blockers({"templates/plan.md": "Owner: TBD [a](spec.md)", "README.md": "Owner: TBD"}) == []


def test_lines_are_counted_in_paragraphs_and_tables(blockers):
    text = "One\r\ntwo: TBD\r\n\r\n| a | b |\r\n|-|-|\r\n| é | TBD |\r\n"
    assert blockers({"plan.md": text.encode("latin-1")}) == [("H", "plan.md:2"), ("H", "plan.md:6")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("- [ ] T001 One\n- [X] **T001** [P] Two", "T001 is used twice"),
        ("### T1: One\n### T1: Two", "T1 is used twice"),
        ("- [ ] 1. One\n  - [ ] 1.1 A\n  - [ ] 1.1 B", "1.1 is used twice"),
        ("- [ ] T001 One\n- [ ] T002 Two (depends on T001, T009)", "no task T009"),
        ("### Task 1: One\n\n**Depends on**: Task 4", "no task Task 4"),
        ("- [ ] T001 One\n  - depends: [T007]", "no task T007"),
        ("### Subtask T-1 A\n- **Blocked by**: T-2\n- **Blocks**: T-2\n### T-2: B", "T-1 → T-2 → T-1"),
        ("- [ ] T001 One (depends on T001)", "T001 → T001"),
        ("- [ ] T1 A (depends on T2)\n- [ ] T2 B (blocked by T3)\n- [ ] T3 C (after T1)", "T1 → T2 → T3 → T1"),
        ("- [ ] T1 A\n- [ ] T2 B\n\n## Order\n\n- T1 blocks T2\n- T1 depends on T2", "T1 → T2 → T1"),
        ("| ID | Task | Depends on |\n|-|-|-|\n| T1 | A | T2 |\n| T2 | B | T1 |", "T1 → T2 → T1"),
        ("- [ ] T1 A (depends on T3)\n- [ ] T2 B\n- [ ] T3 C (depends on T1-T2)", "T1 → T3 → T1"),
    ],
)
def test_a_broken_task_list_blocks(review, text, words):
    [report] = review({"tasks.md": text})
    assert report.severity == "H"
    assert words in report.description


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] T1 A\n- [ ] T2 B (depends on T1)\n\n## Order\n\n- T1: first\n- T1, T2 in parallel\n- T2 depends on T1",
        "- [ ] T1 A\n- [ ] T1a B\n- [ ] T1.1 C\n- [ ] T1-T2 are done",
        "- [ ] T1 A (does not depend on T2)\n- [ ] T2 B (depends on T1)",
        "- [ ] T1 A (blocks T2)\n- [ ] T2 B (depends on T1)",
        "- [ ] T1 A\n- [ ] T2 B\n- [ ] T3 C\n\nT1 (blocks T2), T3 (depends on T1)",
        "- [x] ~~T1 Done~~\n- [ ] ~~T2 Old~~\n- [ ] T2 New (depends on T1)",
        "**T1**: A\n**T2**: B\n\n- [ ] ✅ T3 C\n- [ ] T4-T6 Tests\n- [ ] T7 D (depends on T2, T3, T5)",
        "- [ ] T1 A (depends on T45 of feature 002)",
        "### T1: A\n\n- [ ] T1 tests\n- [ ] T1 code",
        "## One\n- [ ] 1. A\n- [ ] Task 2: A\n## Two\n- [ ] 1. B\n- [ ] Task 2: B",
        "- [ ] T1 A\n\n```\n- [ ] T1 B (depends on T9)\n```",
        "- [ ] T1 A\n- [ ] T2 B\n\n## Order\n\n- Phase 2 depends on T2\n- Depends on: T1",
        "### T1: A\n\n### T2: B\n\nDepends on: T1\n\nThe release depends on T2.",
        "- [ ] T1 A\n- [ ] T2 B\n\n## Checks\n\n- [ ] T1 passes its tests\n",
    ],
)
def test_a_sound_task_list_does_not_block(blockers, text):
    assert blockers({"tasks.md": text}) == []


@pytest.mark.skipif(not FEATURE.is_dir(), reason="needs the corpus")
def test_a_real_feature_lacks_only_its_plan():
    reports = inspect("everything", FEATURE, ["spec.md", "tasks.md", "data-model.md"]).reports
    assert [(report.location, "plan.md does not exist" in report.description) for report in reports] == [
        ("tasks.md:6", True)
    ]
