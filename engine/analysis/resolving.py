"""From an import as written to the project's file that it means."""

import posixpath
import sys
from collections.abc import Callable, Set
from functools import cache, cached_property

from .tsconfig import Configs

_SUFFIXES = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs")
_COMPILED_FROM = {"js": (".ts", ".tsx"), "jsx": (".tsx",), "mjs": (".mts",), "cjs": (".cts",)}


class Resolver:
    """Finds the file that an import means, or None if it is not in the project. The root folder is ""."""

    def __init__(self, paths: Set[str], read: Callable[[str], bytes | None]) -> None:
        self._paths = paths
        self._configs = Configs(read)
        self._roots = cache(self._find_roots)
        self._module = cache(self._find_module)
        self._script = cache(self._find)

    def python(self, folder: str, module: str, name: str) -> str | None:
        dotted = module.lstrip(".")
        if level := len(module) - len(dotted):
            folders = folder.split("/") if folder else []
            if level > len(folders) + 1:
                return None
            roots = ["".join(f"{each}/" for each in folders[: len(folders) - level + 1])]
        elif (top := dotted.partition(".")[0]) in sys.stdlib_module_names:
            return None
        else:
            roots = [*self._roots(folder), *self._source_roots.get(top, ())]
        for root in roots:
            stem = (root + dotted.replace(".", "/")).rstrip("/")
            if found := (name and self._module(f"{stem}/{name}".lstrip("/"))) or self._module(stem):
                return found
        return None

    def _find_module(self, stem: str) -> str | None:
        candidates = (f"{stem}/__init__.py".lstrip("/"), f"{stem}.py", f"{stem}.pyi")
        return next((path for path in candidates if path in self._paths), None)

    def _find_roots(self, folder: str) -> list[str]:
        """Return where `sys.path` may point, nearest first: each folder above that is not a package, and its `src`."""
        roots: list[str] = []
        while folder:
            if f"{folder}/__init__.py" not in self._paths:
                roots += [f"{folder}/", f"{folder}/src/"]
            folder = posixpath.dirname(folder)
        return [*roots, "", "src/"]

    @cached_property
    def _source_roots(self) -> dict[str, list[str]]:
        """The `src` folders of a repository with several projects, by the packages in them."""
        roots: dict[str, list[str]] = {}
        for path in sorted(path for path in self._paths if path.endswith("/__init__.py")):
            root, package = posixpath.split(posixpath.dirname(path))
            if root.endswith("/src"):
                roots.setdefault(package, []).append(f"{root}/")
        return roots

    def script(self, folder: str, specifier: str, _: str) -> str | None:
        if specifier.startswith(("./", "../")) or specifier in (".", ".."):
            is_folder = specifier.rpartition("/")[2] in ("", ".", "..")
            return self._script(posixpath.normpath(f"{folder or '.'}/{specifier}{'/index' if is_folder else ''}"))
        candidates = self._configs.aliases_in(folder).candidates(specifier)
        return next(filter(None, (self._script(posixpath.normpath(each)) for each in candidates)), None)

    def _find(self, path: str) -> str | None:
        stem, _, suffix = path.rpartition(".")
        candidates = (
            *(stem + each for each in _COMPILED_FROM.get(suffix, ())),
            path,
            *(path + each for each in _SUFFIXES),
            *(f"{path}/index{each}".removeprefix("./") for each in _SUFFIXES),
        )
        return next((each for each in candidates if each in self._paths), None)
