"""The few facts about a project's ruff config that ruff's command line cannot honour for us."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from os.path import expandvars
from pathlib import Path
from typing import Any

from .findings import CheckError


@dataclass(frozen=True)
class RuffConfig:
    # `--select` discards the config's `ignore`, so relook applies it to the results.
    ignored: tuple[str, ...] = ()
    selected: tuple[str, ...] = ()
    # Without an `exclude` of its own a config inherits ruff's, which hides build/, site-packages/ and more.
    sets_exclude: bool = False

    def ignores(self, code: str, name: str) -> bool:
        """As in ruff, the more specific of `select` and `ignore` wins, and `ignore` wins a tie."""
        ignored = _specificity(self.ignored, code, name)
        return ignored > 0 and ignored >= _specificity(self.selected, code, name)


def group_by_config(root: Path, paths: Iterable[str]) -> dict[RuffConfig | None, list[str]]:
    """The paths, by their nearest config. None stands for no config."""
    nearest: dict[Path, RuffConfig | None] = {}

    def find(folder: Path) -> RuffConfig | None:
        if folder not in nearest:
            nearest[folder] = _config_in(folder) or (None if folder == folder.parent else find(folder.parent))
        return nearest[folder]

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
    document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    table: dict[str, Any] | None = document.get("tool", {}).get("ruff") if file.name == "pyproject.toml" else document
    if table is None:
        return None
    base = RuffConfig()
    if "extend" in table:
        base = _load(file.parent / Path(expandvars(table["extend"])).expanduser()) or base
    lint: dict[str, Any] = table | table.get("lint", {})
    if "select" in lint:
        base = RuffConfig(sets_exclude=base.sets_exclude)
    return RuffConfig(
        ignored=(*base.ignored, *map(str, lint.get("ignore", ())), *map(str, lint.get("extend-ignore", ()))),
        selected=(*base.selected, *map(str, lint.get("select", ())), *map(str, lint.get("extend-select", ()))),
        sets_exclude=base.sets_exclude or "exclude" in table,
    )
