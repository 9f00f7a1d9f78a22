"""The test cases in a file, and what to do about too many."""

from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from .complexity import MAX_COMPLEXITY
from .syntax import Source, field, parts, text_of, undecorated

MAX_CASES = 15
Decision = Literal["ok", "split", "compress", "parameterize"]
_MODIFIERS = {"only", "skip", "todo", "each", "for", "concurrent", "sequential", "fails", "failing", "skipIf", "runIf"}


@dataclass
class Cases:
    # Those in at most one `describe`, or in no class.
    basic: int = 0
    complex: int = 0

    @property
    def total(self) -> int:
        return self.basic + self.complex


def count_cases(source: Source) -> Cases:
    """Count the test cases in a file. A parameterized case counts once."""
    cases = Cases()
    stack = [(source.root, 1 if source.is_python else 0)]
    while stack:
        node, depth = stack.pop()
        role = _python_role(node) if source.is_python else _script_role(node)
        if role == "case":
            cases.basic += depth <= 1
            cases.complex += depth > 1
        elif role != "helper":
            stack += [(undecorated(child), depth + (role == "suite")) for child in node.named_children]
    return cases


def decide(cases: int, lcom4: int, complexity: int) -> Decision:
    if cases <= MAX_CASES:
        return "ok"
    return "split" if lcom4 >= 2 else "compress" if complexity > MAX_COMPLEXITY else "parameterize"


def _python_role(node: Node) -> str | None:
    if node.type == "function_definition":
        return "case" if text_of(field(node, "name")).startswith("test") else "helper"
    return "suite" if node.type == "class_definition" else None


def _script_role(node: Node) -> str | None:
    if node.type != "call_expression" or not parts(field(node, "arguments")):
        return None
    callee = field(node, "function")
    properties = set[str]()
    while inner := field(callee, "object", "function"):
        properties.add(text_of(field(callee, "property")))
        callee = inner
    name = text_of(callee) if callee and callee.type == "identifier" else ""
    if name in ("describe", "xdescribe", "fdescribe", "suite", "context") or "describe" in properties:
        return "suite"
    if name in ("it", "test", "xit", "xtest", "fit"):
        return "case" if properties - {""} <= _MODIFIERS else "helper"
    return None
