"""The dependencies that a change adds, from parsing a manifest on both sides of it."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import cast

_Parser = Callable[[str], set[str]]


def is_manifest(path: str) -> bool:
    return _parser(path) is not None


def new_dependencies(path: str, before: str | None, after: str | None) -> set[str]:
    """The names that `after` declares and `before` does not.

    A side that is missing (None) or does not parse declares nothing, so repairing a manifest makes all of it new.
    """
    parse = _parser(path)
    return _declared(parse, after) - _declared(parse, before) if parse else set()


def _parser(path: str) -> _Parser | None:
    file = PurePosixPath(path)
    if file.match("requirements*.txt") or file.match("*[-_]requirements.txt") or file.match("requirements/*.txt"):
        return _requirements_txt
    parsers = {"pyproject.toml": _pyproject, "package.json": _package_json, "Cargo.toml": _cargo, "go.mod": _go_mod}
    return parsers.get(file.name)


def _declared(parse: _Parser, text: str | None) -> set[str]:
    try:
        return parse(text.removeprefix("\ufeff")) if text else set()
    except (ValueError, RecursionError):
        return set()


def _find(value: object, path: str) -> Iterator[object]:
    """The values at a dotted path, where `*` is every value of a table or item of a list."""
    if not path:
        yield value
        return
    step, _, rest = path.partition(".")
    children: Iterable[object] = ()
    if isinstance(value, dict):
        table = cast(dict[str, object], value)
        children = table.values() if step == "*" else [table[step]] if step in table else ()
    elif isinstance(value, list) and step == "*":
        children = cast(list[object], value)
    for child in children:
        yield from _find(child, rest)


def _strings(document: object, *paths: str) -> list[str]:
    return [value for path in paths for value in _find(document, path) if isinstance(value, str)]


def _entries(document: object, *paths: str) -> Iterator[tuple[str, object]]:
    for path in paths:
        for table in _find(document, path):
            if isinstance(table, dict):
                yield from cast(dict[str, object], table).items()


def _pyproject(text: str) -> set[str]:
    document = tomllib.loads(text)
    requirements = _strings(
        document,
        "project.dependencies.*",
        "project.optional-dependencies.*.*",
        "dependency-groups.*.*",
        "build-system.requires.*",
        "tool.uv.dev-dependencies.*",
        "tool.pdm.dev-dependencies.*.*",
    )
    poetry = ("tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies")
    requirements += [name for name, _ in _entries(document, *poetry) if name != "python"]
    # An extra may name the project itself, to include its other extras.
    return _python_names(requirements) - _python_names(_strings(document, "project.name"))


def _requirements_txt(text: str) -> set[str]:
    lines = re.sub(r"\\\r?\n", " ", text).splitlines()
    return _python_names(re.split(r"(?:^|\s)#", line)[0] for line in lines)


def _python_names(requirements: Iterable[str]) -> set[str]:
    return {re.sub(r"[-_.]+", "-", name).lower() for text in requirements if (name := _python_name(text))}


def _python_name(requirement: str) -> str | None:
    requirement = re.sub(r"^(?:-e|--editable)[ =]*", "", requirement.strip())
    if egg := re.search(r"[#&]egg=([\w.-]+)", requirement):
        return egg[1]
    if url := re.match(r"[a-z+]+://[^/\s]*/([^\s@#?]+)", requirement):
        # With no name given, the repository or the archive names it.
        return re.sub(r"\.git$|-\d.*", "", PurePosixPath(url[1].partition("/archive/")[0]).name)
    named = re.match(r"([A-Za-z0-9][\w.-]*+)\s*(?:$|[\[(<>=!~;@]|--)", requirement)
    return named[1] if named else None


def _package_json(text: str) -> set[str]:
    sections = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
    names: set[str] = set()
    for name, version in _entries(json.loads(text), *sections):
        alias = re.match(r"npm:(@?[^@]+)", version) if isinstance(version, str) else None
        names.add(alias[1] if alias else name)
    return names


def _cargo(text: str) -> set[str]:
    sections = ("dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies", "build_dependencies")
    paths = [owner + section for owner in ("", "workspace.", "target.*.") for section in sections]
    names = ([*_strings(spec, "package"), name][0] for name, spec in _entries(tomllib.loads(text), *paths))
    return {name.lower().replace("_", "-") for name in names}


def _go_mod(text: str) -> set[str]:
    names: set[str] = set()
    block = None
    for line in text.splitlines():
        words = re.findall(r'[()]|[^\s()"`]+', line.partition("//")[0])
        if words[1:] == ["("]:
            block = words[0]
        elif words == [")"]:
            block = None
        elif len(entry := [block, *words] if block else words) == 3 and entry[0] == "require":
            # A major version is part of the path, but moving to the next one is still a bump.
            names.add(re.sub(r"[/.]v\d+$", "", entry[1]))
    return names
