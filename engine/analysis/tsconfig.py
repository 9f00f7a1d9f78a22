"""The import aliases of a tsconfig.json or jsconfig.json."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from ..support.loose_json import Json
from ..support.text import plain


@dataclass(frozen=True)
class Aliases:
    base_url: str | None
    # Each pattern's targets, from the project's root.
    paths: dict[str, list[str]]

    def candidates(self, specifier: str) -> Iterator[str]:
        """Yield the paths that the compiler would try: by the exact or the longest pattern, and then by baseUrl."""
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
            if (config := self._load(path := posixpath.join(folder, name))).value is not None:
                # A config that only lists references leaves the aliases to them.
                referred = [each["path"].text for each in config["references"].members]
                others = [_join(folder, each if each.endswith(".json") else f"{each}/{name}") for each in referred]
                found = [self._merged(each) for each in (path, *others)]
                return next((each for each in found if each.paths or each.base_url is not None), found[0])
        return self.aliases_in(posixpath.dirname(folder)) if folder else Aliases(None, {})

    def _merged(self, path: str) -> Aliases:
        """Return the aliases of a config, with those that it inherits through `extends`."""
        base_url: str | None = None
        paths: tuple[str, Json] | None = None
        stack = [path]
        seen: set[str] = set()
        while stack:
            if (path := stack.pop()) in seen:
                continue
            seen.add(path)
            config = self._load(path)
            folder = posixpath.dirname(path)
            options = config["compilerOptions"]
            if base_url is None and "baseUrl" in options.mapping:
                base_url = _join(folder, options["baseUrl"].text)
            if paths is None and "paths" in options.mapping:
                paths = folder, options["paths"]
            parents = config["extends"].members or [config["extends"]]
            stack += [_join(folder, each.text.removesuffix(".json") + ".json") for each in parents if each.text]
        folder, table = paths or ("", Json())
        targets = {key: [_join(base_url or folder, each.text) for each in table[key].members] for key in table.mapping}
        return Aliases(base_url, targets)

    def _load(self, path: str) -> Json:
        if data := self._read(path):
            import json5

            with suppress(ValueError, RecursionError):
                return Json(json5.loads(plain(data)))
        return Json()


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))
