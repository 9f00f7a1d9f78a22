"""Runs the ruff that is installed beside relook. It never writes in the project."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..support.text import Decoded
from .findings import CheckError
from .ruff_config import RuffConfig, environment, group_by_config
from .source import Files, read_source

SYNTAX_ERROR = "invalid-syntax"
_UNREADABLE = "E902"
_TIMEOUT_SECONDS = 300
# Few enough files for one command line.
_BATCH_SIZE = 200
_REPORT_ONLY = ("--no-force-exclude", "--no-fix", "--no-fix-only", "--output-format=json")


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str
    # Both are (line, column), counted from 1.
    start: tuple[int, int]
    end: tuple[int, int]


def diagnose(
    files: Files, paths: Sequence[str], options: Sequence[str], unconfigured: Sequence[str] = ()
) -> Iterator[tuple[str, Decoded, list[Diagnostic]]]:
    """Yield each file that the project does not exclude, with its diagnostics.

    The options in `unconfigured` are added for files that no ruff config covers.
    """
    root = files.root.resolve()
    for config, group in group_by_config(root, paths).items():
        arguments = [*_REPORT_ONLY, *options, *(() if config else unconfigured)]
        held = [path for path in group if path in files.held]
        for batch in (held, *_included_batches(root, config, [path for path in group if path not in files.held])):
            sources = {path: read_source(files, path) for path in batch}
            # ruff reads only UTF-8 from disk, so the other files go through its standard input.
            to_pipe = {path for path, source in sources.items() if source.encoding != "utf-8" or path in files.held}
            on_disk = [str(root / path) for path in batch if path not in to_pipe]
            found = _parse(_run(root, config, [*arguments, *on_disk]), config) if on_disk else {}
            for path, source in sources.items():
                if path in to_pipe:
                    piped = [*arguments, f"--stdin-filename={root / path}", "-"]
                    found |= _parse(_run(root, config, piped, source.text), config)
                yield path, source, found.get(root / path, [])


def included(root: Path, paths: Sequence[str], code: str) -> Iterator[str]:
    """Yield the files that the project's ruff config does not exclude, unless it ignores this rule."""
    root = root.resolve()
    for config, group in group_by_config(root, paths).items():
        if not (config and config.ignores(code, code)):
            yield from (path for batch in _included_batches(root, config, group) for path in batch)


def safely_fixed(root: Path, path: str, text: str, rules: Sequence[str]) -> str:
    """Return a file's text after ruff's safe fixes for these rules."""
    root = root.resolve()
    [config] = group_by_config(root, [path])
    options = ["--no-force-exclude", "--fix-only", "--no-unsafe-fixes", f"--select={','.join(rules)}"]
    return _run(root, config, [*options, f"--stdin-filename={root / path}", "-"], text).decode()


def _base_options(config: RuffConfig | None) -> list[str]:
    if config is None:
        # The newest grammar and builtins, so that modern code is not taken for a mistake.
        return ["--isolated", "--target-version=py314"]
    if config.pins_ruff:
        # Another version of ruff refuses to load this config, so it is given the settings one by one.
        settings = {"target-version": '"py314"'} | dict(config.settings)
        return ["--isolated", *(f"--config={name}={value}" for name, value in settings.items())]
    return []


def _included(root: Path, config: RuffConfig, paths: Sequence[str]) -> list[str]:
    options = ["--show-files", "--force-exclude"]
    if not config.sets_exclude:
        options += ["--config", "exclude=[]"]
    # A listing has one path a line, so a name with a line break is looked up as a whole.
    output = _run(root, config, [*options, *(str(root / path) for path in paths)])
    listing = "\n" + output.decode()
    return [path for path in paths if f"\n{root / path}\n" in listing]


def _included_batches(root: Path, config: RuffConfig | None, paths: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(0, len(paths), _BATCH_SIZE):
        batch = paths[start : start + _BATCH_SIZE]
        yield _included(root, config, batch) if config else batch


def _run(root: Path, config: RuffConfig | None, arguments: Sequence[str], stdin: str = "") -> bytes:
    from ruff.__main__ import find_ruff_bin  # pyright: ignore[reportMissingTypeStubs, reportPrivateImportUsage]

    try:
        done = subprocess.run(
            [find_ruff_bin(), "check", "--no-cache", "--exit-zero", *_base_options(config), *arguments],
            cwd=config.folder if config else root,
            env=environment(),
            input=stdin.encode(),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise CheckError(f"ruff did not finish in {_TIMEOUT_SECONDS} seconds. Review fewer files at once.") from error
    except OSError as error:
        raise CheckError(f"Cannot run ruff: {error}. Reinstall it with `pip install ruff`.") from error
    if done.returncode != 0:
        cause = " ".join(done.stderr.decode(errors="replace").split())[:600]
        raise CheckError(f"ruff stopped with exit code {done.returncode}; check the project's ruff settings. {cause}")
    return done.stdout


def _parse(output: bytes, config: RuffConfig | None) -> dict[Path, list[Diagnostic]]:
    found: dict[Path, list[Diagnostic]] = {}
    try:
        for entry in json.loads(output):
            code = entry["code"] or SYNTAX_ERROR
            if code in (_UNREADABLE, "panic"):
                raise CheckError(f"ruff could not check {entry['filename']}: {entry['message']}")
            if not (config and config.ignores(code, entry.get("name", ""))):
                start, end = ((entry[side]["row"], entry[side]["column"]) for side in ("location", "end_location"))
                found.setdefault(Path(entry["filename"]), []).append(Diagnostic(code, entry["message"], start, end))
    except (ValueError, KeyError, TypeError) as error:
        raise CheckError("ruff's output could not be read. Reinstall it with `pip install ruff`.") from error
    return found
