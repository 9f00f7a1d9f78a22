"""YAML from files and models that cannot be trusted to be small, shallow or unambiguous."""

from dataclasses import dataclass
from typing import Any

MAX_DEPTH = 64
MAX_ALIASED_SIZE = 1_000_000


def load_yaml(text: str, *, as_text: bool = False) -> object:
    """Parse one YAML document into plain data, or raise a ValueError that gives the line and the cause.

    A key given twice is an error, since one of its values would be lost.
    With `as_text` every scalar stays a string: `NO` is not False, and `12:30` is not 750.
    """
    import yaml

    name = "BaseLoader" if as_text else "SafeLoader"
    loader: Any = getattr(yaml, f"C{name}", None) or getattr(yaml, name)
    try:
        # The C composer recurses without a limit, so it only sees text that the event parser has measured.
        _check_shape(loader(text))
        return _construct(loader(text))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        raise ValueError(f"line {mark.line + 1 if mark else 1}: {cause}") from None
    except (yaml.YAMLError, UnicodeError):
        from yaml.reader import Reader

        found = Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise ValueError(f"line {line}: a character that YAML does not allow") from None


@dataclass(slots=True)
class _Node:
    """What a node amounts to once its aliases are expanded."""

    anchor: str | None = None
    size: int = 1
    height: int = 0
    children: int = 0
    keys: set[str] | None = None


def _check_shape(parser: Any) -> None:
    import yaml

    parents = [_Node()]
    anchors: dict[str, _Node] = {}
    aliased = 0
    while (event := parser.get_event()) is not None:
        kind: Any = event.__class__
        if kind is yaml.ScalarEvent:
            node = _Node(event.anchor, 1 + len(event.value))
            _note_key(parents[-1], event)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            parents.append(_Node(event.anchor, keys=set() if kind is yaml.MappingStartEvent else None))
            _check_depth(len(parents) - 1, event)
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            node = parents.pop()
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _refusal(event, f"the alias *{event.anchor} is undefined or refers to itself")
            node = anchors[event.anchor]
            _check_depth(len(parents) - 1 + node.height, event)
            aliased += node.size
            if aliased > MAX_ALIASED_SIZE:
                raise _refusal(event, f"aliases expand to over {MAX_ALIASED_SIZE:,} characters")
        else:
            continue
        if node.anchor:
            anchors[node.anchor] = node
        parent = parents[-1]
        parent.size += node.size
        parent.height = max(parent.height, node.height + 1)
        parent.children += 1


def _note_key(parent: _Node, scalar: Any) -> None:
    if parent.keys is not None and parent.children % 2 == 0:
        if scalar.value in parent.keys:
            raise _refusal(scalar, f"the key {scalar.value[:40]!r} is given twice")
        parent.keys.add(scalar.value)


def _check_depth(depth: int, event: Any) -> None:
    if depth > MAX_DEPTH:
        raise _refusal(event, f"nested more than {MAX_DEPTH} levels deep")


def _construct(loader: Any) -> object:
    try:
        return loader.get_single_data()
    except (ValueError, LookupError, AttributeError, TypeError, OverflowError):
        # PyYAML lets these out for scalars such as 2024-13-45, with the node at fault last among those in progress.
        node = list(loader.recursive_objects)[-1]
        raise _refusal(node, f"{str(node.value)[:40]!r} is not a valid {node.tag.rpartition(':')[2]}") from None


def _refusal(where: Any, cause: str) -> ValueError:
    return ValueError(f"line {where.start_mark.line + 1}: {cause}")
