"""A person who also uses relook, through its facade, with the oracle looking on."""

import inspect
from collections import defaultdict
from random import Random

from chunks import CHUNK
from histories import prompts, reviewers
from histories.host import Host, Mishaps
from histories.oracle import INDEX, WORK, Fault, Oracle
from histories.readings import ALONE, FRESH, REUSE, RUNTIME, Terms
from histories.world import World
from relook.engine import Relook, RelookError

KNOWS_SUBJECTS = "staged" in inspect.signature(Relook.gate).parameters
KNOWS_REUSE = "reuse" in inspect.signature(Relook.start).parameters
_MODES = {REUSE: {"reuse": True}, RUNTIME: {"runtime": "claude"}, ALONE: {}, FRESH: {"fresh": True}}
_USUAL_MODES = [*[REUSE] * 12, RUNTIME, RUNTIME, RUNTIME, ALONE]


def _options(subject):
    return {} if subject == WORK else {"staged": True} if subject == INDEX else {"rev": subject}


class User(World):
    def __init__(self, folder, counts, reviewer, trunk, early_termination):
        super().__init__(folder, trunk, early_termination)
        self.counts, self.oracle = counts, Oracle(folder, self.env, trunk)
        self.reviewer = reviewers.REVIEWERS[reviewer](self, self.oracle)
        self.runs, self._terms, self._fixed = defaultdict(list), {}, defaultdict(dict)
        # The marks that a loop's reviewers report as a C, and with no place.
        self.unlocated = set()
        self.random, self._checked_at, self._strict_at = Random(0), 0, None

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

    def review(self, targets=(), subject=WORK, mode=None, mishaps=None, **options):
        if subject != WORK and not KNOWS_SUBJECTS:
            return None
        mode = (mode or self.random.choice(_USUAL_MODES)) if KNOWS_REUSE else ALONE
        self.counts["reviews", f"started: {mode}"] += 1
        if run := self.relook("start", targets, **{"depth": "light", **options}, **_options(subject), **_MODES[mode]):
            self._terms.setdefault(run["run"], Terms(run["run"], subject, mode, tuple(targets), self.briefs()))
        return self.finish(run, mishaps)

    def chunk_review(self, chunk=CHUNK, **options):
        return self.finish(self.relook("chunk_review", chunk, step=True, **options))

    def committee_review(self, **options):
        return self.finish(self.relook("committee_review", step=True, **options))

    def finish(self, run, mishaps=None):
        """Answer the run's tasks, if it has any."""
        if run is None:
            return None
        terms = self._terms.setdefault(run["run"], Terms(run["run"], WORK))
        try:
            with Relook(self.root) as relook:
                host = Host(self, relook, terms, mishaps or Mishaps())
                run = host.drive()
        except RelookError as error:
            self.note(f"  stopped, {error.code}: {error.message}")
            self.counts["refusals", f"answer: {error.code}"] += 1
            return None
        statuses = {issue["id"]: issue["status"] for issue in run["issues"]}
        self.note(f"  run {run['run']}: {run['outcome']} ({run['reason']}) after {host.answers} tasks {statuses}")
        self.counts["reviews", f"{run['kind']} {run['outcome']}"] += 1
        self.runs[self.here].append(run)
        self._follow_issues(run["issues"])
        if run["kind"] == "loop" and KNOWS_REUSE:
            self._follow_reuse(run)
            if run["outcome"] == "passed":
                self.oracle.check_pass(self.here, terms, run, self.model)
        return run

    def revoke(self, **faulty):
        if recalled := self.relook("recall", **faulty, revoke=True, reason="It was careless."):
            self.oracle.readings.revoke(self.here.store, **faulty)
            self.counts["operator", "revoked passes"] += len(recalled["revoked"])

    def dismiss(self, issue):
        if dismissed := self.relook("dismiss", issue, reason="It is meant."):
            self.oracle.allowed |= prompts.objected_to(dismissed["description"])
            self.counts["operator", "dismissals"] += 1

    def accept(self, run):
        if accepted := self.relook("resolve", run, "accept", reason="It will do."):
            self.oracle.allowed |= prompts.objected_to("\n".join(each["description"] for each in accepted["issues"]))
            self.counts["operator", "acceptances"] += 1

    def check(self):
        """Every act is noted, indented, so the gates need no asking if there is no new note."""
        if any(line.startswith(" ") for line in self.transcript[self._checked_at :]):
            for subject in (WORK, INDEX, "HEAD"):
                self.gate(subject)
            self._checked_at = len(self.transcript)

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
            self.counts["reuse", "gates open on a carried pass"] += any(f["reason"] == "carried" for f in gate["files"])
            if gate["files"] and is_exact:
                self._check_strict(subject)
        elif KNOWS_SUBJECTS and not gate["next"]:
            raise Fault("dead end", f"the gate on {subject} is closed, and names no command")
        if is_exact:
            self.oracle.check_base(self.root, subject, gate)
            self._follow_gate(subject, gate)
        return gate

    def _check_strict(self, subject):
        """A host gives every answer here. It is asked once for each run or commit, on the first gate that is open."""
        now = (len(self._terms), self.ask("rev-parse", "HEAD"))
        if now != self._strict_at:
            self._strict_at = now
            with Relook(self.root) as relook:
                files = relook.gate(strict=True, **_options(subject))["files"]
            self.counts["gates", "strict"] += 1
            if opened := [file["path"] for file in files if file["open"]]:
                raise Fault("false pass", f"the strict gate on {subject} is open on a host's answers for {opened}")

    def _follow_reuse(self, run):
        reused = run["reuse"]["reused"]
        self.note(f"  reused {[(each['run'], each['files']) for each in reused]}")
        self.counts["reuse", "runs that reused another"] += any(each["run"] != run["run"] for each in reused)
        self.counts["reuse", "runs that carried a file"] += any(each["carried"] for each in reused)
        self.counts["reuse", "calls saved"] += run["reuse"]["calls_saved"]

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
