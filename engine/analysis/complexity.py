"""Cyclomatic complexity, counted as radon counts Python and ESLint counts the rest."""

from dataclasses import dataclass

from tree_sitter import Node

from .languages import is_test
from .syntax import CLASSES, FIELDS, SCRIPT_FUNCTIONS, Source, field, has_token, line_of, parts, text_of

MAX_COMPLEXITY = 15

_PYTHON_BRANCHES = frozenset(
    "if_statement elif_clause conditional_expression boolean_operator except_clause for_in_clause".split()  # noqa: SIM905
)
_SCRIPT_BRANCHES = frozenset(
    {
        *("if_statement", "ternary_expression", "switch_case", "catch_clause", "?.", "optional_chain"),
        *("for_statement", "for_in_statement", "while_statement", "do_statement"),
        *("assignment_pattern", "object_assignment_pattern", "&&", "||", "??", "&&=", "||=", "??="),
    }
)
_CONSTANTS = ("None", "True", "False")
_LONGEST_NAME = 200


@dataclass
class Function:
    # With the classes and functions around it.
    name: str
    line: int
    complexity: int = 1


def functions_of(source: Source) -> list[Function]:
    """Measure each function in a file. A nested function is measured apart, and adds nothing to the outer one."""
    found: list[Function] = []
    python = source.is_python
    in_test = is_test(source.path)
    kinds = {"function_definition"} if python else SCRIPT_FUNCTIONS | {"class_static_block"}
    stack: list[tuple[Node, Node, Node, str, Function | None]] = [(source.root, source.root, source.root, "", None)]
    while stack:
        node, parent, grandparent, scope, owner = stack.pop()
        kind = node.type
        if kind in kinds or (kind in CLASSES and node.is_named):
            scope = f"{scope}.{_name(node, parent, grandparent)}".lstrip(".")[-_LONGEST_NAME:]
            if kind in kinds:
                found.append(owner := Function(scope, line_of(field(node, "name") or node)))
            elif python:
                owner = None
        elif kind in FIELDS:
            owner = None
        elif owner and python and kind == "assert_statement":
            # A test's assertions are no paths through it.
            owner.complexity += not in_test
            continue
        elif owner:
            owner.complexity += _python_branches(node, parent) if python else _script_branches(node)
        # Python works out a default value when it defines the function.
        children = [field(node, "body") or node] if kind == "function_definition" else node.children
        if kind != "optional_chain":
            stack += [(child, node, parent, scope, owner) for child in reversed(children)]
    return found


def _python_branches(node: Node, parent: Node) -> int:
    match node.type:
        case "for_statement" | "while_statement":
            return 1
        case "else_clause":
            return parent.type != "if_statement"
        case "if_clause":
            return parent.type != "case_clause"
        case "case_clause":
            patterns = [text_of(each) for each in parts(node) if each.type == "case_pattern"]
            return not (len(patterns) == 1 and patterns[0].isidentifier() and patterns[0] not in _CONSTANTS)
        case kind:
            return kind in _PYTHON_BRANCHES


def _script_branches(node: Node) -> int:
    if node.type in ("required_parameter", "optional_parameter"):
        return has_token(node, "=")
    return node.type in _SCRIPT_BRANCHES


def _name(node: Node, parent: Node, grandparent: Node) -> str:
    """Return a function's name, or that of what it is given to. A line would move, and a literal could be secret."""
    if node.type == "class_static_block":
        return "<static>"
    name = field(node, "name") or field(parent, "name", "key", "property", "left")
    if name and "\n" not in (text := text_of(name)) and len(text) < 80:
        return text
    callee = field(grandparent, "function", "constructor") if parent.type == "arguments" else None
    callee = field(callee, "property") or callee
    return f"<{text_of(callee)} callback>" if callee and not callee.child_count else "<anonymous>"
