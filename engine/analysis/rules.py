"""The rules, and what breaking one looks like."""

from dataclasses import dataclass
from typing import Literal

from ...events.replies import Grade

CheckName = Literal["boundary", "documents", "tests", "lcom4", "complexity", "dependencies", "secrets", "drift"]

# One architecture's conventions, which other projects are not held to.
CONVENTIONS: tuple[CheckName, ...] = ("boundary", "documents", "tests", "drift")


@dataclass(frozen=True)
class Rule:
    # Its findings are listed under the first.
    checks: tuple[CheckName, ...]
    severity: Grade
    statement: str
    action: str
    convention: bool = True


RULES = {
    "organ-no-claude-md": Rule(
        ("boundary", "drift"), "HIGH", "An organ holds no CLAUDE.md", "Move it to the fractal that owns this folder."
    ),
    "fractal-claude-md": Rule(
        ("boundary",), "MEDIUM", "A fractal has a CLAUDE.md", "Add a CLAUDE.md that states the module's boundaries."
    ),
    "claude-md-length": Rule(
        ("documents",), "HIGH", "CLAUDE.md has at most 100 lines", "Shorten its longest sections, or split the module."
    ),
    "claude-md-margin": Rule(
        ("documents",), "LOW", "CLAUDE.md has fewer than 90 lines", "Shorten it before it reaches the limit."
    ),
    "claude-md-sections": Rule(
        ("documents",), "MEDIUM", 'CLAUDE.md has "Always do", "Ask first" and "Never do"', "Add the missing sections."
    ),
    "3+12": Rule(("tests",), "HIGH", "A spec file has at most 15 test cases", "Merge similar cases into a table."),
    "lcom4": Rule(
        ("lcom4",),
        "MEDIUM",
        "A class has an LCOM4 of 1; HIGH in a file with 5 exports or more",
        "Split the class, with one for each group of methods.",
        convention=False,
    ),
    "cyclomatic-complexity": Rule(
        ("complexity",),
        "MEDIUM",
        "A function has a cyclomatic complexity of at most 15",
        "Split the function into smaller ones.",
        convention=False,
    ),
    "import-cycle": Rule(
        ("dependencies",),
        "CRITICAL",
        "No files import each other while they load",
        "Move what the files share into one that imports none of them, or make one import type-only.",
        convention=False,
    ),
    "fractal-internals": Rule(
        ("dependencies",),
        "HIGH",
        "Another fractal is imported through its entry point",
        "Export it from that fractal's entry point, and import it from there.",
    ),
    "secret": Rule(
        ("secrets",),
        "CRITICAL",
        "No credential is hard-coded; MEDIUM where it may be made up",
        "Revoke the credential and read its replacement from the environment.",
        convention=False,
    ),
    "naming": Rule(
        ("drift",), "LOW", "A folder's name keeps to one style", "Rename it, as in kebab-case or snake_case."
    ),
    "entry-point": Rule(
        ("drift",), "MEDIUM", "A fractal with code has an entry point", "Create an index file or an __init__.py."
    ),
    "max-depth": Rule(("drift",), "HIGH", "Folders are at most 10 deep", "Merge it into a folder above."),
}


@dataclass(frozen=True)
class Violation:
    rule: str
    path: str
    line: int
    title: str
    current: str
    # What in the file it is about. It stays the same when lines move.
    subject: str = ""
    # Higher is worse.
    measure: int = 0
    # Where they differ from the rule's.
    severity: Grade | None = None
    action: str | None = None
    # Must be equal too for the base to have had it. It goes into no finding.
    fingerprint: str = ""
