"""What every format needs to know about a run."""

import re
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

SEVERITIES = {"C": "critical", "H": "high", "M": "medium", "L": "low"}
_VERDICTS = ("passed", "accepted", "changes_needed", "advised")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLACE = re.compile(r"(?P<path>.+?):(?P<line>\d{1,9})(?:[-–](?P<last>\d{1,9}))?(?:\W.*)?", re.S)


@dataclass(frozen=True)
class Place:
    path: str
    lines: tuple[int, int] | None = None


def printable(text: str) -> str:
    """One line, with control characters spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], " ".join(text.split()))


def issues_of(run: Json, status: str) -> list[Json]:
    """The gravest first, since GitHub and readers both stop early."""
    issues = [{**issue, "severity": issue["severity"] or "L"} for issue in run["issues"] if issue["status"] == status]
    return sorted(issues, key=lambda issue: list(SEVERITIES).index(issue["severity"]))


def is_blocking(issue: Json) -> bool:
    return issue["severity"] in ("C", "H")


def has_verdict(run: Json) -> bool:
    return run["outcome"] in _VERDICTS


def outcome_of(run: Json) -> str:
    return (run["outcome"] or "unfinished").replace("_", " ")


def conclusion(run: Json) -> str:
    words = [f"Run {run['run']}: {outcome_of(run)}."]
    words += [] if has_verdict(run) else ["The review reached no verdict."]
    return " ".join([*words, run.get("detail") or ""]).strip()


def caveats(run: Json) -> list[str]:
    """What a reader must know before trusting the outcome."""
    notes = list(run.get("warnings", ()))
    if run.get("models") == [] and has_verdict(run):
        notes.append("only the built-in checks reviewed: no model took part")
    notes += [f"gate {g['gate']} was skipped: {g['detail']}" for g in run.get("gates", ()) if g["status"] == "skipped"]
    notes += [f"not reviewed: {file['path']} ({file['reason']})" for file in run.get("skipped", ())]
    for each in run.get("resolutions", ()):
        notes.append(f"{each['action']} by {each['by']['name']}" + (f": {each['reason']}" if each["reason"] else ""))
    return notes


def place_of(issue: Json) -> Place | None:
    """The file of the project that an issue is about, and its lines unless they are known to be wrong."""
    location, known, verified = issue["location"] or "", issue.get("path"), issue.get("verified", True)
    found = _PLACE.fullmatch(location)
    if found and verified and _is_inside(found["path"]) and (first := int(found["line"])):
        return Place(found["path"], (first, max(first, int(found["last"] or 0))))
    return Place(known) if known and _is_inside(known) else None


def _is_inside(path: str) -> bool:
    return not {"", ".", ".."}.intersection(path.split("/"))
