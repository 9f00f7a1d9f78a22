"""The content as reviewers see it: numbered lines, split into parts that fit a prompt. Nothing is left out."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...events.agents import AgentChoice
from ...events.files import Part, Skipped, Span
from ..core.tasks import Task
from ..store.blobs import Blobs
from ..support.errors import RelookError
from ..workspace.change import ChangedFile
from ..workspace.content import FileContents
from ..workspace.diffs import AROUND, Edit, Lines, hunks
from ..workspace.patches import lines_of

CONTEXT_TOKENS = 200_000
MOST_PARTS = 100
# Three characters to a token, and half of the context left for the instructions, the log and the reply.
_CHARACTERS_PER_TOKEN = 1.5


@dataclass(frozen=True)
class _Line:
    text: str
    number: int | None = None


def prompt_capacity(staff: Iterable[AgentChoice]) -> int | None:
    """The characters of content that fit every agent's prompt. None if no model reads it."""
    agents = [agent for each in staff if not each.builtin for agent in (each.agent, each.fallback) if agent]
    return int(min(a.context_tokens or CONTEXT_TOKENS for a in agents) * _CHARACTERS_PER_TOKEN) if agents else None


def split(blobs: Blobs, reading: FileContents, room: int, known: Collection[str] = ()) -> tuple[Part, ...]:
    """A file is cut only if it is too large for a part of its own. The `known` files are shown whole elsewhere."""
    parts: list[list[tuple[str, str, list[_Line]]]] = [[]]
    used = 0
    for path, title, lines in _sections(blobs, reading, known):
        for index, piece in enumerate(_pieces(lines, max(room - len(title) - 100, 200))):
            size = len(title) + 40 + sum(len(line.text) + 1 for line in piece)
            if used and used + size > room:
                parts.append([])
                used = 0
            parts[-1].append((path, f"{title}, continued" if index else title, piece))
            used += size
    if len(parts) > MOST_PARTS:
        raise RelookError(
            "too_large",
            f"the content needs {len(parts)} prompts for each reviewer, and the limit is {MOST_PARTS}. "
            "Name a smaller target or a nearer --base, or raise the agent's context_tokens.",
        )
    return tuple(_part(blobs, part) for part in parts)


def shown(blobs: Blobs, parts: Sequence[Part], task: Task) -> str:
    note = (
        f"This is part {task.part} of {len(parts)}. The other parts are reviewed separately, "
        "so do not report something as missing only because it is not in this one.\n\n"
    )
    return (note if task.part else "") + blobs.text(parts[max(task.part - 1, 0)].text)


def assembled(sections: Iterable[str], task: Task) -> str:
    retry = f"Your last reply could not be read: {task.unreadable}. Keep exactly to the format."
    return "\n\n".join(filter(None, [*sections, retry if task.unreadable else ""])) + "\n"


def fenced(text: str, language: str = "") -> str:
    """In a fence that the text cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip(chr(10))}\n{fence}"


def not_shown(skipped: Sequence[Skipped]) -> str:
    """Return a line for each file that is named in the place of being shown."""
    lines = [f"- {_name(file.path)} ({': '.join(filter(None, [file.reason, file.detail]))})" for file in skipped]
    return "\n".join(["Also changed, and not shown:", *lines]) if lines else ""


def _name(path: str) -> str:
    return path if path.isprintable() else ascii(path)


def _sections(blobs: Blobs, reading: FileContents, known: Collection[str]) -> Iterator[tuple[str, str, list[_Line]]]:
    """Yield each file as (path, title, lines): whole or as its change, and then what its other steps add to that."""
    steps: dict[str, list[ChangedFile]] = {}
    for file in reading.files:
        if file.step.kind == "text":
            steps.setdefault(file.step.path, []).append(file)
    renamed = {file.step.old_path for file in reading.files}
    for path in sorted({*reading.content, *steps}):
        files, digest = steps.get(path, []), reading.content.get(path)
        if files and (not files[0].step.after or not (reading.whole or path in known)):
            first, *files = files
            yield path, _title(first), _change(first, first.edits, AROUND) if first.edits else _unedited(first)
            removed, added = (
                {first.old[at] for e in first.edits for at in e.removed},
                {at for e in first.edits for at in e.added},
            )
        else:
            lines = lines_of(blobs, digest) or []
            if path not in known and (digest or path not in renamed):
                yield path, f"### {_name(path)}{'' if digest else ' (deleted)'}", _whole(lines)
            removed, added = set[str](), {*range(len(lines))}
        for file in files:
            edits = [
                e
                for e in file.edits
                if not (added.issuperset(e.added) and removed.issuperset(file.old[at] for at in e.removed))
            ]
            if edits or (reading.whole and file.step.old_path != path):
                since = "the base" if reading.whole or path in known else "the last commit"
                yield path, f"{_title(file)}, since {since}", _change(file, edits, 1)


def _title(file: ChangedFile) -> str:
    step = file.step
    facts = [f"renamed from {_name(step.old_path)}"] if step.old_path != step.path else []
    if step.before and step.after:
        facts += [f"mode {step.before[:6]} → {step.after[:6]}"] if step.before[:6] != step.after[:6] else []
        facts += ["changed: + added, - removed"] if file.edits else []
        facts += ["its line ends or encoding changed"] if not file.edits and step.before[7:] != step.after[7:] else []
    else:
        facts.append("new file" if step.after else "deleted")
    return f"### {_name(step.path)} ({'; '.join(facts)})"


def _whole(lines: Lines) -> list[_Line]:
    return [_Line(f"{number:>5} | {text}", number) for number, text in enumerate(lines, 1)]


def _unedited(file: ChangedFile) -> list[_Line]:
    return [] if file.step.before[7:] == file.step.after[7:] else _whole(file.new)


def _change(file: ChangedFile, edits: Sequence[Edit], around: int) -> list[_Line]:
    if not file.step.before:
        return _whole(file.new)
    lines: list[_Line] = []
    for hunk in hunks(edits, file.old, file.new, around):
        lines += [_Line("      ⋮")] if lines else []
        lines += (
            _Line(f"      - {text}") if sign == "-" else _Line(f"{number:>5} {sign.strip() or '|'} {text}", number)
            for sign, number, text in hunk
        )
    return lines


def _pieces(lines: list[_Line], room: int) -> Iterator[list[_Line]]:
    piece: list[_Line] = []
    used = 0
    for line in lines:
        for start in range(0, len(line.text), room):
            text = line.text[start : start + room]
            if piece and used + len(text) > room:
                yield piece
                piece, used = [], 0
            piece.append(_Line(text, line.number))
            used += len(text) + 1
    yield piece


def _part(blobs: Blobs, pieces: list[tuple[str, str, list[_Line]]]) -> Part:
    sections: list[str] = []
    spans: list[Span] = []
    for path, title, lines in pieces:
        sections.append(title + "\n" + fenced("\n".join(line.text for line in lines)) if lines else title)
        ranges: list[list[int]] = []
        for number in (line.number for line in lines if line.number):
            if ranges and number <= ranges[-1][1] + 1:
                ranges[-1][1] = number
            else:
                ranges.append([number, number])
        spans += [Span(path=path, first=first, last=last) for first, last in ranges or [[0, 0]]]
    return Part(text=blobs.put("\n\n".join(sections)), spans=tuple(spans))
