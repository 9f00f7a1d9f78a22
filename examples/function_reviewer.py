"""A reviewer written as a function: python function_reviewer.py plan.md"""

import json
import sys
from pathlib import Path

from relook.engine import Relook

PLAN = sys.argv[1]


def wants_a_rollback(task: dict) -> str:
    """A task has `agent`, `role` and `prompt`. This is where you would call your own model."""
    if "rollback" in Path(PLAN).read_text().lower():
        return json.dumps({"verdict": "GO", "issues": []})
    issue = {"severity": "H", "description": "The plan has no rollback step", "location": f"{PLAN}:1"}
    return json.dumps({"verdict": "NO-GO", "issues": [issue]})


with Relook() as relook:
    started = relook.start([PLAN], fix=False)
    run = relook.answer(started["run"], wants_a_rollback)

print(run["outcome"])
for issue in run["issues"]:
    print(issue["id"], issue["status"], issue["description"])
