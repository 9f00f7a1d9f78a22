"""Valid code that the TypeScript and JavaScript grammars reject, spelt another way so that they accept it."""

import re

from tree_sitter import Node

_RESPELLINGS = (
    (re.compile(rb"export\s+type\s*\*\s*(?:as\s+([\w$]+)\s+)?from"), rb"export type {\1} from"),
    # A variance annotation.
    (re.compile(rb"(?<=[<,])\s*(?:in out|in|out) (?=[A-Z])"), b""),
    # A bare ampersand in JSX text or in an attribute.
    (re.compile(rb"(?<!&)&(?!&)"), b"|"),
    # A generic call signature after a member that has no semicolon.
    (re.compile(rb"^\s+(?=<[A-Z]\w*(?:$|[\s,]|>\())"), b";"),
)


def respelled(data: bytes, root: Node) -> bytes:
    """Return the code with its lines in error respelled. No line is added or removed."""
    rows: set[int] = set()
    stack = [root]
    while stack:
        node = stack.pop()
        inner = [child for child in node.children if child.has_error]
        stack += inner
        if not inner:
            rows.update(range(node.start_point[0], node.end_point[0] + 1))
    lines = data.split(b"\n")
    for row in rows.intersection(range(len(lines))):
        for pattern, replacement in _RESPELLINGS:
            lines[row] = pattern.sub(replacement, lines[row])
    return b"\n".join(lines)
