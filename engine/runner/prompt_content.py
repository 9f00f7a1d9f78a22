"""The content as reviewers see it: numbered lines, split into parts that fit a prompt. Nothing is left out."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...events.agents import AgentChoice
from ...events.files import Content, Part, Span
from ...events.policy import Base
from ..core.tasks import Task
from ..store.blobs import Blobs
from ..support.errors import RelookError
from ..support.text import decode, split_lines
from ..workspace.patches import lines_of
from ..workspace.workspace import Workspace

CONTEXT_TOKENS = 200_000
MOST_PARTS = 100
_AROUND = 25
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


def split(workspace: Workspace, blobs: Blobs, content: Content, base: Base | None, room: int) -> tuple[Part, ...]:
    """With a base, each file is shown as its change. A file is cut only if it is too large for a part of its own."""
    parts: list[list[tuple[str, str, list[_Line]]]] = [[]]
    used = 0
    for path, digest in content.items():
        title, lines = _present(workspace, path, lines_of(blobs, digest) or [], digest is None, base)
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


def _present(
    workspace: Workspace, path: str, new: list[str], deleted: bool, base: Base | None
) -> tuple[str, list[_Line]]:
    title = f"### {path if path.isprintable() else ascii(path)}"
    before = workspace.git.file_at(base.commit, path) if base and workspace.git else None
    old = split_lines(decode(before) or "") if before is not None else None
    if old is None or (old == new and not deleted):
        note = " (deleted)" if deleted else " (new file)" if base and old is None else ""
        return title + note, [_Line(f"{number:>5} | {text}", number) for number, text in enumerate(new, 1)]
    return f"{title} ({'deleted' if deleted else 'changed: + added, - removed'})", list(_change(old, new))


def _change(old: list[str], new: list[str]) -> Iterator[_Line]:
    for index, hunk in enumerate(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_AROUND)):
        if index:
            yield _Line("      ⋮")
        for kind, old_start, old_end, start, end in hunk:
            if kind != "equal":
                yield from (_Line(f"      - {text}") for text in old[old_start:old_end])
            sign = "|" if kind == "equal" else "+"
            yield from (_Line(f"{at + 1:>5} {sign} {new[at]}", at + 1) for at in range(start, end))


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
        sections.append(title + "\n" + fenced("\n".join(line.text for line in lines)))
        ranges: list[list[int]] = []
        for number in (line.number for line in lines if line.number):
            if ranges and number <= ranges[-1][1] + 1:
                ranges[-1][1] = number
            else:
                ranges.append([number, number])
        spans += [Span(path=path, first=first, last=last) for first, last in ranges or [[0, 0]]]
    return Part(text=blobs.put("\n\n".join(sections)), spans=tuple(spans))
