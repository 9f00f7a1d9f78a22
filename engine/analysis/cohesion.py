"""LCOM4: the number of groups of methods in a class that share no field and do not call each other."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from .languages import is_test
from .syntax import CLASSES, FIELDS, Source, descendants, field, has_token, line_of, parts, text_of, undecorated

_CONSTRUCTORS = ("constructor", "__init__", "__new__", "__post_init__", "__attrs_post_init__")
_NO_BEHAVIOUR = ("object", "ABC", "Generic")
_INHERITED = "<inherited>"
_BY_KEY = "<by key>"
_OWN_THIS = CLASSES | {"function_declaration", "function_expression", "generator_function", "method_definition"}


@dataclass(frozen=True)
class Class:
    name: str
    line: int
    groups: list[list[str]]

    @property
    def lcom4(self) -> int:
        return max(len(self.groups), 1)


@dataclass(frozen=True)
class _Method:
    name: str
    uses: set[str]
    assigns: set[str]
    # An accessor or a special method may join two groups, but is no group by itself.
    counts: bool


def classes_of(source: Source) -> list[Class]:
    if is_test(source.path):
        return []
    return [_measure(node, source.is_python) for node in descendants(source.root) if node.type in CLASSES]


def _measure(node: Node, python: bool) -> Class:
    members = parts(field(node, "body"))
    methods = list(_python_methods(members) if python else _script_methods(members))
    own = {name for method in methods for name in (method.name, *method.assigns)} | set(_declared(members))
    inherits = _inherits(node)
    links: defaultdict[str, set[str]] = defaultdict(set)
    for method in methods:
        if method.name not in _CONSTRUCTORS:
            for used in method.uses:
                # What the base class's members share cannot be seen from here, so they count as one.
                other = _INHERITED if inherits and used not in own else used
                links[method.name].add(other)
                links[other].add(method.name)
    counted = [method.name for method in methods if method.counts and method.uses and method.name in links]
    name = field(node, "name") or field(node.parent, "name")
    return Class(text_of(name) or "<anonymous>", line_of(name or node), _groups(counted, links))


def _groups(methods: list[str], links: dict[str, set[str]]) -> list[list[str]]:
    leader: dict[str, str] = {}
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for method in dict.fromkeys(methods):
        stack = [method]
        while stack:
            if (member := stack.pop()) not in leader:
                leader[member] = method
                stack += links[member]
        groups[leader[method]].append(method)
    return list(groups.values())


def _inherits(node: Node) -> bool:
    bases = [base for base in parts(field(node, "superclasses")) if base.type != "keyword_argument"]
    if any(text_of(base).partition("[")[0].rpartition(".")[2] not in _NO_BEHAVIOUR for base in bases):
        return True
    return any(text_of(child).startswith("extends") for child in node.children if child.type == "class_heritage")


def _declared(members: list[Node]) -> Iterator[str]:
    for member in members:
        if member.type in FIELDS:
            yield text_of(field(member, "name", "property"))
        elif member.type == "expression_statement":
            yield text_of(field(parts(member)[0], "left"))
        elif text_of(field(member, "name")) == "constructor":
            yield from (text_of(field(each, "pattern")) for each in parts(field(member, "parameters")))


def _python_methods(members: list[Node]) -> Iterator[_Method]:
    for member in members:
        function = undecorated(member)
        decorators = " ".join(text_of(each) for each in parts(member) if each.type == "decorator")
        parameters = parts(field(function, "parameters"))
        if parameters and not any(word in decorators for word in ("staticmethod", "classmethod", "abstract")):
            name = text_of(field(function, "name"))
            receiver = text_of(parameters[0]).partition(":")[0].strip()
            accessor = any(word in decorators for word in ("property", ".setter", ".deleter", "validator"))
            special = name.startswith("__") and name.endswith("__")
            yield _method(name, function, receiver, not (accessor or special), frozenset({"class_definition"}))


def _script_methods(members: list[Node]) -> Iterator[_Method]:
    for member in members:
        function = field(member, "value") if member.type in FIELDS else member
        is_method = function and function.type in ("method_definition", "arrow_function", "function_expression")
        if function and is_method and not has_token(member, "static"):
            name = text_of(field(member, "name", "property"))
            special = name in ("toString", "toJSON", "valueOf", "constructor") or name.startswith("[")
            yield _method(name, function, "this", not (special or has_token(member, "get", "set")), _OWN_THIS)


def _method(name: str, function: Node, receiver: str, counts: bool, stop: frozenset[str]) -> _Method:
    uses: set[str] = set()
    assigns: set[str] = set()

    def member(node: Node | None) -> str:
        owner = field(node, "object", "value")
        is_own = owner and not owner.child_count and text_of(owner) == receiver
        return (text_of(field(node, "attribute", "property")) or _BY_KEY) if is_own else ""

    for node in descendants(function, stop):
        if node.type in ("attribute", "member_expression", "subscript", "subscript_expression"):
            uses.add(member(node))
        elif node.type in ("assignment", "assignment_expression"):
            assigns.add(member(field(node, "left")))
        elif node.type in ("super", "identifier") and node.text == b"super":
            uses.add(_INHERITED)
        elif node.type == "variable_declarator" and (value := field(node, "value")) and value.type == "this":
            uses.update(text_of(field(each, "key", "left") or each) for each in parts(field(node, "name")))
    body = parts(field(function, "body"))
    refuses = bool(body) and body[-1].type in ("raise_statement", "throw_statement") and _only_text(body[:-1])
    return _Method(name, uses - {""}, assigns, counts and not refuses)


def _only_text(statements: list[Node]) -> bool:
    return all([part.type for part in parts(statement)] == ["string"] for statement in statements)
