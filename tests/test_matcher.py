import json
import random
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
from relook.engine.matcher import Remark, group, match

CORPUS = Path(__file__).resolve().parents[2] / "shared/corpus/duplicates/findings.jsonl"
ROLLBACK = "No rollback step for the database migration"
RACE = (
    "Two workers can read the cached balance before either writes it, so one update to the {} ledger is silently lost"
)

SAME = [
    (ROLLBACK, ROLLBACK),
    (ROLLBACK, "The database migration has no rollback plan"),
    ("Migration cannot be rolled back", "No rollback step for the migration"),
    ("SQL injection in the login query", "The login query is vulnerable to SQL injection"),
    ("User input concatenated into SQL query allows injection", "SQL injection: query built from raw user input"),
    ("`userId` isn't validated", "Missing validation of the user id"),
    ("Task T012 has no test", "No tests for T012"),
    ("Requête non paramétrée", "requete non parametree."),
    ("データベース移行にロールバック手順がない", "データベース移行のロールバック手順がありません"),
    ("마이그레이션에 롤백 단계가 없습니다", "데이터베이스 마이그레이션의 롤백 단계가 없습니다"),
    ("", ""),
    ("???", "???"),
]
DIFFERENT = [
    ("Unused import os", "Unused import sys"),
    ("Unused import os", "Unused import os.path"),
    ("Task T012 has no test", "Task T019 has no test"),
    ("problem 1", "problem 2"),
    ("problem 1", "problem 11"),
    ("problem 100", "problem 1000"),
    ("Step 1.2 is vague", "Step 2.1 is vague"),
    ("Option A is not costed", "Option B is not costed"),
    ("Unused variable `a`", "Unused variable `it`"),
    ("`get_user` has no docstring", "`get_user_id` has no docstring"),
    ("The bound should use `<`", "The bound should use `>=`"),
    ("Missing timeout on the payment call", "Missing timeout on the email call"),
    ("Missing timeout on the payment call", "The email call has no timeout"),
    ("No rollback step", "No monitoring step"),
    ("No tests", "Tests are slow"),
    ("User email is not validated", "User email is logged in plain text"),
    (RACE.format("customer refund"), RACE.format("supplier")),
    (f"FR-001: {RACE.format('main')}", f"FR-002 races, as it has no lock. {RACE.format('main')}"),
    (ROLLBACK, "The API key is committed to the repository"),
    ("支払い呼び出しにタイムアウトがない", "メール呼び出しにタイムアウトがない"),
    ("결제 호출에 타임아웃이 없습니다", "이메일 호출에 타임아웃이 없습니다"),
    ("支付调用缺少超时设置", "邮件调用缺少超时设置"),
    ("Нет таймаута для платежа", "Нет таймаута для почты"),
    ("", ROLLBACK),
    ("???", "!!!"),
]


@pytest.mark.parametrize("texts", SAME)
@pytest.mark.parametrize("places", [("plan.md:41", "plan.md:41"), ("plan.md:41", "plan.md:42"), ("", "")])
def test_rewordings_are_one_problem(texts, places):
    a, b = map(Remark, texts, places, "ab")
    assert group([a, b]) == group([b, a]) == [[0, 1]]
    assert match([a], [b]) == match([b], [a]) == [0]


@pytest.mark.parametrize("texts", DIFFERENT)
def test_different_subjects_stay_apart_even_at_one_line(texts):
    a, b = (Remark(text, "plan.md:41") for text in texts)
    assert group([a, b]) == group([b, a]) == [[0], [1]]
    assert match([a], [b]) == match([b], [a]) == [None]


@pytest.mark.parametrize(
    ("here", "there", "grouped", "matched"),
    [
        ("a.py:3", "b.py:9", False, False),
        ("src/a.py:3", "tests/a.py:3", False, False),
        ("a.py:3", "data.py:3", False, False),
        ("my plan.md:3", "old plan.md:3", False, False),
        ("Makefile:3", "Dockerfile:3", False, False),
        ("Section 3", "Section 4", False, False),
        ("spec.md:FR-001", "spec.md:FR-002", False, False),
        ("a.py:3", "a.py:90", False, True),
        ("src/a.py:10-20", "a.py:15", True, True),
        ("./src/a.py#L3", "src\\a.py, line 3", True, True),
        ("Section 3", "plan.md, section 3", True, True),
        ("a.py:3", "", True, True),
    ],
)
def test_the_place_tells_one_wording_apart(here, there, grouped, matched):
    a, b = Remark("Missing error handling", here), Remark("Missing error handling", there)
    assert (group([a, b]) == [[0, 1]]) is grouped
    assert (match([a], [b]) == [0]) is matched


def test_a_vague_finding_does_not_bridge_two_problems():
    texts = ["Missing timeout on the payment call", "Missing timeout on the call", "Missing timeout on the email call"]
    assert group([Remark(text) for text in texts]) in ([[0, 1], [2]], [[0], [1, 2]])


def test_one_source_repeats_itself_only_word_for_word():
    texts = [ROLLBACK, "The database migration has no rollback plan", ROLLBACK]
    assert group([Remark(text, source="qa") for text in texts]) == [[0, 2], [1]]


def test_keys_overrule_the_text():
    findings = [Remark("x", key="1"), Remark("x", key="2"), Remark("y", key="1"), Remark("x")]
    assert group(findings) == [[0, 2, 3], [1]]
    assert match([Remark("z", key="1"), Remark("x", key="3")], findings[:3]) == [0, None]
    assert match([Remark("x", key="3")], findings) == [3]


def test_thousands_of_keys():
    findings = [Remark("Unused import", key=str(i % 3000)) for i in range(6000)]
    assert group(findings) == [[i, i + 3000] for i in range(3000)]
    assert match(findings, findings) == [*range(3000)] * 2


def test_match_prefers_the_nearer_issue_and_then_the_earlier():
    known = [Remark(ROLLBACK, place) for place in ("plan.md:3", "plan.md:90", "plan.md:90")]
    assert match([Remark(ROLLBACK, "plan.md:80")], known) == [1]


def test_a_known_issue_goes_to_the_closest_finding_and_its_copies():
    reply = [Remark("Migration cannot be rolled back"), Remark(ROLLBACK), Remark(ROLLBACK)]
    assert match(reply, [Remark(ROLLBACK)]) == [None, 0, 0]


def test_nothing_and_very_long_input():
    assert group([]) == match([], [Remark("x")]) == []
    assert match([Remark("x")], []) == [None]
    long = f"{RACE} " * 500 + "x" * 50_000 + " " + "9" * 50_000
    findings = [Remark(long + ending, "a" * 50_000) for ending in (" alpha", " alpha.", " beta")]
    assert group(findings) == [[0, 1], [2]]


@pytest.mark.parametrize("seed", range(30))
def test_groups_partition_the_findings_and_respect_files_sources_and_keys(seed):
    rng = random.Random(seed)
    texts = [text for pair in rng.sample(SAME + DIFFERENT, 3) for text in pair]
    choices = texts, ["", "a.py:1", "a.py:2", "b.py:1"], ["", "p", "q", "r"], [None] * 6 + ["k", "l"]
    findings = [Remark(*map(rng.choice, choices)) for _ in range(25)]
    groups = group(findings)
    assert sorted(i for members in groups for i in members) == list(range(25))
    assert groups == sorted(map(sorted, groups))
    home = {i: members[0] for members in groups for i in members}
    for (i, a), (j, b) in combinations(enumerate(findings), 2):
        if a.key and b.key:
            assert (home[i] == home[j]) == (a.key == b.key)
        elif home[i] == home[j] and (a.text, a.location) != (b.text, b.location):
            assert not a.source or a.source != b.source
            assert a.key or b.key or {a.location[:1], b.location[:1]} != {"a", "b"}


@pytest.mark.skipif(not CORPUS.exists(), reason="the corpus is absent")
def test_the_corpus_floor():
    pairs = Counter()
    for line in CORPUS.read_text(encoding="utf-8").splitlines():
        rows = json.loads(line)["findings"]
        groups = group([Remark(row["text"], source=row["tool"]) for row in rows])
        home = {i: members[0] for members in groups for i in members}
        for (i, a), (j, b) in combinations(enumerate(rows), 2):
            if a["tool"] != b["tool"]:
                pairs[a["problem"] == b["problem"], home[i] == home[j]] += 1
    assert pairs[True, True] / (pairs[True, True] + pairs[True, False]) >= 0.60
    assert pairs[False, True] / (pairs[False, True] + pairs[False, False]) <= 0.02
