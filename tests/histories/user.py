"""A person who also uses relook, through its facade, with the oracle looking on."""

import inspect
import re
from collections import defaultdict

from chunks import CHUNK
from histories import prompts, reviewers
from histories.oracle import INDEX, WORK, Fault, Oracle
from histories.world import World
from relook.engine import Relook, RelookError

KNOWS_SUBJECTS = "staged" in inspect.signature(Relook.gate).parameters
_MOST_TASKS = 200


def _options(subject):
    return {} if subject == WORK else {"staged": True} if subject == INDEX else {"rev": subject}


class User(World):
    def __init__(self, folder, counts, reviewer, trunk, early_termination):
        super().__init__(folder, trunk, early_termination)
        self.counts, self.oracle = counts, Oracle(folder, self.env, trunk)
        self.reviewer = reviewers.REVIEWERS[reviewer](self, self.oracle)
        self.runs, self._subjects, self._fixed = defaultdict(list), {}, defaultdict(dict)

    def relook(self, method, *arguments, **options):
        """The result, or None if relook refuses."""
        words = [*map(repr, arguments), *(f"{key}={value!r}" for key, value in options.items())]
        self.note(f"relook.{method}({', '.join(words)})")
        try:
            with Relook(self.root) as relook:
                return getattr(relook, method)(*arguments, **options)
        except RelookError as error:
            self.note(f"  refused, {error.code}: {error.message}")
            self.counts["refusals", f"{method}: {error.code}"] += 1
            return None

    def review(self, targets=(), subject=WORK, **options):
        if subject != WORK and not KNOWS_SUBJECTS:
            return None
        return self.finish(self.relook("start", targets, **{"depth": "light", **options}, **_options(subject)), subject)

    def chunk_review(self, chunk=CHUNK, **options):
        return self.finish(self.relook("chunk_review", chunk, step=True, **options))

    def committee_review(self, **options):
        return self.finish(self.relook("committee_review", step=True, **options))

    def finish(self, run, subject=WORK):
        """Answer the run's tasks, if it has any."""
        if run is None:
            return None
        subject, tasks = self._subjects.setdefault(run["run"], subject), []

        def agent(task):
            tasks.append(task["task"])
            if len(tasks) > _MOST_TASKS:
                raise Fault("dead end", f"run {run['run']} does not end")
            (self.folder / f"prompt-{run['run']}-{re.sub(r'[^a-z0-9]', '-', task['task'])}.md").write_text(
                task["prompt"]
            )
            if task["role"] == "fix":
                self.counts["reviews", "fixer's turns"] += 1
                return reviewers.fix(self, task["prompt"])
            self.oracle.witness(self.here, subject, task["prompt"])
            objections = self.reviewer.objections(run, task, subject)
            if objections:
                self.note(f"  {task['agent']} objects to {objections}")
            return reviewers.reply(run["kind"], objections)

        try:
            with Relook(self.root) as relook:
                run = relook.answer(run["run"], agent)
        except RelookError as error:
            self.note(f"  stopped, {error.code}: {error.message}")
            self.counts["refusals", f"answer: {error.code}"] += 1
            return None
        statuses = {issue["id"]: issue["status"] for issue in run["issues"]}
        self.note(f"  run {run['run']}: {run['outcome']} ({run['reason']}) after {len(tasks)} tasks {statuses}")
        self.counts["reviews", f"{run['kind']} {run['outcome']}"] += 1
        self.runs[self.here].append(run)
        self._follow_issues(run["issues"])
        return run

    def dismiss(self, issue):
        if dismissed := self.relook("dismiss", issue, reason="It is meant."):
            self.oracle.allowed |= prompts.objected_to(dismissed["description"])
            self.counts["operator", "dismissals"] += 1

    def accept(self, run):
        if accepted := self.relook("resolve", run, "accept", reason="It will do."):
            self.oracle.allowed |= prompts.objected_to("\n".join(each["description"] for each in accepted["issues"]))
            self.counts["operator", "acceptances"] += 1

    def check(self):
        for subject in (WORK, INDEX, "HEAD"):
            self.gate(subject)

    def gate(self, subject=WORK):
        """The gate, once the oracle has checked it. None if there is nothing that it can judge.

        A version with one gate only is asked for that one, as its commit and push hooks would ask.
        """
        is_exact = KNOWS_SUBJECTS or subject == WORK
        name = subject if subject in (WORK, INDEX) else "a commit"
        try:
            with Relook(self.root) as relook:
                gate = relook.gate(**(_options(subject) if is_exact else {}))
        except RelookError as error:
            self.note(f"# gate on {subject}: {error.code}")
            self.counts["gates", f"refused: {error.code}"] += 1
            if self.conflicts():
                return None
            if error.code != "nothing_to_review":
                raise Fault("dead end", f"the gate on {subject} refuses: {error.message}") from None
            if is_exact:
                self.oracle.check_empty(self.root, subject)
            return None
        closed = {file["path"]: file["reason"] for file in gate["files"] if not file["open"]}
        verdict = "closed" if not gate["open"] else "open" if gate["files"] else "open on no files"
        self.note(f"# gate on {subject} from {gate['base']['name']}: {verdict} {closed or ''}")
        self.counts["gates", verdict] += 1
        self.counts["gates", f"{verdict}, on {name}"] += 1
        if gate["open"]:
            self.oracle.check_open(self.here, subject, gate)
        elif KNOWS_SUBJECTS and not gate["next"]:
            raise Fault("dead end", f"the gate on {subject} is closed, and names no command")
        if is_exact:
            self.oracle.check_base(self.root, subject, gate)
            self._follow_gate(subject, gate)
        return gate

    def _follow_issues(self, issues):
        fixed = self._fixed[self.here.store]
        for issue in issues:
            for mark in prompts.objected_to(issue["description"]):
                if issue["status"] == "fixed":
                    fixed[mark] = issue["id"]
                elif issue["status"] == "open" and fixed.pop(mark, None):
                    self.counts["issues", "reopened"] += 1
                    self.counts["issues", "reopened by a review"] += 1

    def _follow_gate(self, subject, gate):
        fixed = self._fixed[self.here.store]
        named = {issue for file in gate["files"] for issue in file.get("issues", ())}
        back = {mark for mark, issue in fixed.items() if issue in named}
        if back and not self.conflicts():
            for mark in back & self.oracle.marks(self.root, subject).keys():
                del fixed[mark]
                self.counts["issues", "reopened"] += 1
                self.counts["issues", "reopened with no call"] += 1
