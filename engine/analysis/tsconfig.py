"""The import aliases of a tsconfig.json or jsconfig.json."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from tree_sitter import Node

from .syntax import field, parts, text_of, tree_of


@dataclass(frozen=True)
class Aliases:
    base_url: str | None
    # Each pattern's targets, from the project's root.
    paths: dict[str, list[str]]

    def candidates(self, specifier: str) -> Iterator[str]:
        """As the compiler has it: an exact pattern, or else the one with the longest prefix, and then baseUrl."""
        matches: list[tuple[int, str, str]] = []
        for pattern in self.paths:
            prefix, star, suffix = pattern.partition("*")
            if star and specifier.startswith(prefix) and specifier[len(prefix) :].endswith(suffix):
                matches.append((len(prefix), pattern, specifier[len(prefix) :].removesuffix(suffix)))
            elif pattern == specifier:
                matches.append((len(pattern) + 1, pattern, ""))
        if matches:
            _, pattern, rest = max(matches)
            yield from (target.replace("*", rest) for target in self.paths[pattern])
        if self.base_url is not None:
            yield posixpath.join(self.base_url, specifier)


class Configs:
    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self.aliases_in = cache(self._aliases_in)

    def _aliases_in(self, folder: str) -> Aliases:
        for name in ("tsconfig.json", "jsconfig.json"):
            if config := self._load(path := posixpath.join(folder, name)):
                # A config that only lists references leaves the aliases to them.
                referred = [_string(_get(each, "path")) for each in parts(_get(config, "references"))]
                others = [_join(folder, each if each.endswith(".json") else f"{each}/{name}") for each in referred]
                found = [self._merged(each) for each in (path, *others)]
                return next((each for each in found if each.paths or each.base_url is not None), found[0])
        return self.aliases_in(posixpath.dirname(folder)) if folder else Aliases(None, {})

    def _merged(self, path: str) -> Aliases:
        base_url: str | None = None
        paths: tuple[str, Node] | None = None
        stack, seen = [path], set[str]()
        while stack:
            if (path := stack.pop()) in seen:
                continue
            seen.add(path)
            config, folder = self._load(path), posixpath.dirname(path)
            options = _get(config, "compilerOptions")
            if base_url is None and (url := _get(options, "baseUrl")):
                base_url = _join(folder, _string(url))
            if paths is None and (table := _get(options, "paths")):
                paths = folder, table
            if parents := _get(config, "extends"):
                names = [_string(each) for each in (parts(parents) if parents.type == "array" else [parents])]
                stack += [_join(folder, name.removesuffix(".json") + ".json") for name in names]
        folder, table = paths or ("", None)
        return Aliases(
            base_url,
            {
                _string(field(pair, "key")): [
                    _join(base_url or folder, _string(each)) for each in parts(field(pair, "value"))
                ]
                for pair in parts(table)
            },
        )

    def _load(self, path: str) -> Node | None:
        """JSON with comments and trailing commas is a JavaScript expression."""
        data = self._read(path)
        node = tree_of(".js", b"(" + data.removeprefix(b"\xef\xbb\xbf") + b"\n)") if data else None
        while node and node.type != "object":
            node = next(iter(parts(node)), None)
        return node


def _get(table: Node | None, key: str) -> Node | None:
    return next((field(pair, "value") for pair in parts(table) if _string(field(pair, "key")) == key), None)


def _string(node: Node | None) -> str:
    return text_of(node)[1:-1]


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
