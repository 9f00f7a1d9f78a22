"""A run as SARIF 2.1.0, in the form that GitHub code scanning takes."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from urllib.parse import quote

from .reading import SEVERITIES, Json, Place, caveats, conclusion, has_verdict, issues_of, place_of, printable

_LEVELS = {"C": "error", "H": "error", "M": "warning", "L": "note"}
# In a message, brackets would make a link and braces a placeholder.
_IN_MESSAGE = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
_LINE_NUMBERS = re.compile(r"(?:(?<=\w:)|\blines? )\d+(?:(?:[-–:]|, | and )\d+)*")


def to_sarif(run: Json, read_blob: Callable[[str], bytes]) -> Json:
    # An alert is tied to its rule, and a model may change its mind about severity. So there is one rule.
    rule = run.get("type", run["kind"])
    # Code scanning ignores a result's suppressions, so a dismissed issue would come back as an alert.
    issues = issues_of(run, "open")
    prints = _fingerprints(issues, run.get("content", {}), read_blob)
    results = [{**_result(run, rule, issue), "partialFingerprints": prints[issue["id"]]} for issue in issues]
    described: dict[str, object] = {
        "tool": {"driver": {"name": "relook", "version": version("relook"), "rules": [_rule(rule)]}},
        "invocations": [_invocation(run)],
        "properties": {"run": run["run"], "outcome": run["outcome"]},
    }
    # In SARIF an empty list says that nothing was found, and no list that the analysis failed.
    if results or has_verdict(run):
        described["results"] = results
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [described]}


def _rule(name: str) -> Json:
    return {
        "id": name,
        "shortDescription": _message(f"Issue from relook's {name}"),
        "fullDescription": _message("A reviewer reported this. Critical and high issues block, and others advise."),
        "help": _message("Mend it and review again. `relook show RUN` says what else can be done."),
    }


def _invocation(run: Json) -> Json:
    notes = [] if has_verdict(run) else [("error", conclusion(run))]
    notes += [("warning", note) for note in caveats(run)]
    return {
        "executionSuccessful": has_verdict(run),
        "toolExecutionNotifications": [{"level": level, "message": _message(text)} for level, text in notes],
    }


def _result(run: Json, rule: str, issue: Json) -> Json:
    place = place_of(issue)
    text = issue["description"]
    if issue["location"] and not (place and place.lines):
        text += f" (at {issue['location']})"
    # Code scanning refuses a whole file for one result that has no location.
    place = place or Place(min((path for path, digest in run.get("content", {}).items() if digest), default="."))
    first, last = place.lines or (1, 1)
    location = {
        "artifactLocation": {"uri": quote(os.fsencode(place.path)), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": first, "endLine": last},
    }
    return {
        "ruleId": rule,
        "level": _LEVELS[issue["severity"]],
        "message": _message(text),
        "locations": [{"physicalLocation": location}],
        "properties": {"id": issue["id"], "severity": SEVERITIES[issue["severity"]], "raisedBy": issue["raised_by"]},
    }


def _message(text: str) -> Json:
    return {"text": printable(text).translate(_IN_MESSAGE)}


def _fingerprints(issues: list[Json], content: Json, read_blob: Callable[[str], bytes]) -> dict[str, Json]:
    """Return fingerprints by issue ID. Code scanning reads only the line's hash, which outlasts a rewording."""

    @cache
    def lines_of(path: str) -> list[bytes]:
        return read_blob(content[path]).split(b"\n") if content.get(path) else []

    seen: Counter[tuple[str, str]] = Counter()

    def numbered(name: str, path: str, subject: bytes) -> Json:
        digest = hashlib.sha256(os.fsencode(path) + b"\0" + subject).hexdigest()[:16]
        seen[name, digest] += 1
        return {name: f"{digest}:{seen[name, digest]}"}

    prints: dict[str, Json] = {}
    placed = [(place_of(issue) or Place(""), _wording(issue), issue["id"]) for issue in issues]
    for place, wording, issue_id in sorted(placed, key=lambda each: (each[0].lines or (0, 0), each[1])):
        line = b"".join(lines_of(place.path)[place.lines[0] - 1 : place.lines[0]]) if place.lines else b""
        prints[issue_id] = {
            **numbered("primaryLocationLineHash", place.path, b"".join(line.split()) or wording),
            **numbered("relookWording/v1", place.path, wording),
        }
    return prints


def _wording(issue: Json) -> bytes:
    return " ".join(re.findall(r"\w+", _LINE_NUMBERS.sub("", issue["description"].casefold()))).encode()
