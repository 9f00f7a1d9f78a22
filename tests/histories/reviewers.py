"""The two scripted reviewers, and the fixer."""

import json
from collections import defaultdict
from types import SimpleNamespace

from chunks import approve, feedback
from committees import says
from harness import GO, found
from histories import prompts
from histories.world import LOG

# A chunk's reviewer is spared what it has seen only if it assessed each criterion.
_ASSESSED = json.loads(approve())["criteria_assessment"]


class Always:
    """Objects whenever a marked line is in its prompt, and ignores IDs."""

    def __init__(self, world, oracle):
        self._world, self._oracle, self.memory = world, oracle, None

    def objections(self, run, task, subject):
        return [(mark, place, None) for mark, place in prompts.read(task["prompt"]).marks.items()]


class Once:
    """Objects the first time that it is shown a marked line, and when asked by ID while the line is there.

    After that, only relook's memory keeps the gate closed. So it forgets what relook cannot know: it remembers by
    store and by the committed log, and a line that it met as mere context is still new when a change adds it.
    """

    def __init__(self, world, oracle):
        self._world, self._oracle = world, oracle
        self.memory = SimpleNamespace(added=defaultdict(set), met=defaultdict(set), vetoed=defaultdict(set))

    def objections(self, run, task, subject):
        shown = prompts.read(task["prompt"])
        added, met = self.memory.added[self._world.here.store], self.memory.met[self._world.here.store]
        first = {mark for mark in shown.marks if mark not in (added if mark in shown.added else met)}
        if first and run["kind"] == "loop":
            first -= self._in_the_committed_log() & set().union(*self.memory.added.values())
        added |= first & shown.added
        met |= first
        asked = {mark: issue for issue, mark in prompts.issues_in(task["prompt"]).items()}
        wanted = first | (asked.keys() - self._oracle.allowed)
        if run["kind"] == "committee":
            # Only a member's last answer counts, so it holds to its items through the rounds.
            self.memory.vetoed[run["run"], task["agent"]] |= wanted
            wanted = self.memory.vetoed[run["run"], task["agent"]]
        places = shown.marks
        if wanted - places.keys():
            places = self._oracle.marks(self._world.root, subject) | places
        return [(mark, places[mark], asked.get(mark)) for mark in sorted(wanted) if mark in places]

    def _in_the_committed_log(self):
        committed, on_disk = self._world.ask("show", f"HEAD:{LOG}"), self._world.read(LOG)
        return prompts.objected_to("\n".join(committed)) & prompts.objected_to("\n".join(on_disk))


REVIEWERS = {"once": Once, "always": Always}


def reply(kind, objections, unlocated):
    """Each objection is (mark, (path, line), the ID of its issue or None). `unlocated` are marks."""
    items = [(prompts.objection(mark), path, f"{path}:{line}", issue) for mark, (path, line), issue in objections]
    if kind == "loop":
        issues = [("H", f"{text} (still: {issue})" if issue else text, place) for text, _, place, issue in items]
        issues = [("C", issue[1]) if prompts.objected_to(issue[1]) & unlocated else issue for issue in issues]
        return found(*issues) if issues else GO
    if kind == "chunk":
        issues = [
            {"concern": text, "location": place, "severity": "functional"} | ({"id": issue} if issue else {})
            for text, _, place, issue in items
        ]
        return feedback(*issues, criteria_assessment=_ASSESSED) if issues else approve()
    fixes = [
        {"title": text, "severity": "HIGH", "path": path} | ({"id": issue} if issue else {})
        for text, path, _, issue in items
    ]
    return says("VETO", *fixes) if fixes else says()


def fix(world, prompt):
    issues = prompts.issues_in(prompt)
    removed = {mark for mark in sorted({*issues.values()}) if world.remove_marked(mark)}
    fixed = [{"id": issue, "desc": "removed the line"} for issue, mark in issues.items() if mark in removed]
    rejected = [
        {"id": issue, "reason": "no file has the line"} for issue, mark in issues.items() if mark not in removed
    ]
    return json.dumps({"fixed": fixed, "rejected": rejected})
