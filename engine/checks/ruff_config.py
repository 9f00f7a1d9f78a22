"""The few facts about a project's ruff config that ruff's command line cannot honour for us."""

import json
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, cast

from ..support.text import plain
from .findings import CheckError


@dataclass(frozen=True)
class RuffConfig:
    folder: Path
    # Each is a dotted name and a TOML value. Those of an extended config come first.
    settings: tuple[tuple[str, str], ...] = ()
    pins_ruff: bool = False
    # `--select` discards the config's `ignore`, so relook applies it to the results.
    ignored: tuple[str, ...] = ()
    selected: tuple[str, ...] = ()

    @property
    def sets_exclude(self) -> bool:
        """Whether the config has its own `exclude`. If not it inherits ruff's, which hides dist/ and more."""
        return "exclude" in dict(self.settings)

    def ignores(self, code: str, name: str) -> bool:
        """Whether a rule is off. As in ruff, the more specific of `select` and `ignore` wins, and `ignore` a tie."""
        ignored = _specificity(self.ignored, code, name)
        return ignored > 0 and ignored >= _specificity(self.selected, code, name)


def environment() -> dict[str, str]:
    """Return ruff's whole environment. It holds no secret, since a config can make ruff quote any variable."""
    return {"NO_COLOR": "1", **{name: os.environ[name] for name in ("HOME",) if name in os.environ}}


def group_by_config(root: Path, paths: Iterable[str]) -> dict[RuffConfig | None, list[str]]:
    """Group the paths by their nearest config. None stands for no config."""

    @cache
    def find(folder: Path) -> RuffConfig | None:
        return _config_in(folder) or (None if folder == folder.parent else find(folder.parent))

    groups: defaultdict[RuffConfig | None, list[str]] = defaultdict(list)
    for path in paths:
        groups[find((root / path).parent)].append(path)
    return groups


def _specificity(selectors: Iterable[str], code: str, name: str) -> int:
    def matches(selector: str) -> bool:
        # "F" covers F821 but not FURB105, while "PL" covers PLE0101.
        rest = r"[CERW]\d+" if selector == "PL" else r"\d*"
        return re.fullmatch(re.escape(selector) + rest, code) is not None

    exact = (code if selector == name else selector for selector in selectors)
    return max((len(selector) for selector in exact if matches(selector)), default=0)


def _config_in(folder: Path) -> RuffConfig | None:
    for name in (".ruff.toml", "ruff.toml", "pyproject.toml"):
        file = folder / name
        try:
            if file.is_file() and (config := _load(file)):
                return config
        except (OSError, ValueError, TypeError, AttributeError, RecursionError) as error:
            raise CheckError(f"Cannot read the ruff settings in {file}: {error}. Correct that file.") from error
    return None


def _load(file: Path) -> RuffConfig | None:
    document = tomllib.loads(plain(file.read_bytes()))
    table: dict[str, Any] | None = document.get("tool", {}).get("ruff") if file.name == "pyproject.toml" else document
    if table is None:
        return None
    base = RuffConfig(file.parent)
    if "extend" in table:
        try:
            extended = Template(table["extend"]).substitute(environment())
        except KeyError as error:
            raise ValueError(f"`extend` uses the variable {error}, and relook gives ruff only HOME") from error
        base = _load(file.parent / Path(extended).expanduser()) or base
    lint: dict[str, Any] = table | table.get("lint", {})
    if "select" in lint:
        base = replace(base, ignored=(), selected=())
    return RuffConfig(
        folder=file.parent,
        settings=(*base.settings, *_flatten(table)),
        pins_ruff=base.pins_ruff or "required-version" in table,
        ignored=(*base.ignored, *map(str, lint.get("ignore", ())), *map(str, lint.get("extend-ignore", ()))),
        selected=(*base.selected, *map(str, lint.get("select", ())), *map(str, lint.get("extend-select", ()))),
    )


def _flatten(table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in table.items():
        if name == "lint":
            yield from ((f"lint.{inner}", _to_toml(setting)) for inner, setting in value.items())
        elif name not in ("extend", "required-version"):
            yield name, _to_toml(value)


def _to_toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_to_toml(name)}={_to_toml(inner)}" for name, inner in cast("dict[str, object]", value).items())
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_to_toml, cast('list[object]', value)))}]"
    return json.dumps(value, ensure_ascii=False)
