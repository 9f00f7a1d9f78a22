"""A chunk, and replies about it."""

import itertools
import json

CHUNK = "docs/chunks/invites"
BASELINE = "docs/reviewers/baseline"
LOG = f"{BASELINE}/DECISION_LOG.md"
CRITERIA = ["An invite expires after one day", "Expired invites are refused with status 410"]
GOAL = f"""---
status: IMPLEMENTING
code_references: []
narrative: null
---
# Goal

Invites must not live for ever.

## Success Criteria

- {CRITERIA[0]}
- {CRITERIA[1]}
"""
_EDITS = itertools.count(1)


def approve(criteria=(1, 2), **fields):
    assessed = [{"criterion": each, "status": "satisfied", "evidence": "src/invite.py"} for each in criteria]
    return json.dumps({"decision": "APPROVE", "summary": "It does.", "criteria_assessment": assessed, **fields})


def feedback(*concerns, **fields):
    issues = [{"concern": each, "severity": "functional"} if isinstance(each, str) else each for each in concerns]
    return json.dumps({"decision": "FEEDBACK", "summary": "Not yet.", "issues": issues, **fields})


def escalate(reason="AMBIGUITY"):
    return json.dumps({"decision": "ESCALATE", "reason": reason, "summary": "Unclear.", "questions": ["Whose day?"]})


def review(project, reply, *options, code=0, edit=True):
    """The implementer edits, then asks."""
    project.script(others=reply)
    if edit:
        project.write({"src/invite.py": f"TTL = {next(_EDITS)}\n"})
    return project.json("chunk", "review", CHUNK, *options, code=code)


def is_open(project):
    result = project.run("chunk", "gate", CHUNK, "--json")
    assert result.code == (not result.json["open"])
    return result.json["open"]


def standing(project, name="baseline"):
    return project.json("reviewer", "show", name)


def marked_log(good, bad=0):
    """A log that another tool wrote."""
    entries = [
        f"## old_{number} - 2026-01-01\n\n**Mode:** final\n**Iteration:** 1\n**Decision:** APPROVE\n\n"
        f"### Example Quality\n- [{'x' if is_good else ' '}] Good example\n"
        f"- [{' ' if is_good else 'x'}] Bad example\n\n---\n"
        for number, is_good in enumerate([True] * good + [False] * bad)
    ]
    return "\n".join(["# Decision Log: baseline\n", *entries])
