"""The lines that a reviewer saw earlier, and that use what a follow-up edit touches: where that edit may break them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ...projections.words import spelt_out
from ..workspace.change import ChangedFile
from .prompt_content import Line, Section

BUDGET = 2000
_AROUND = 2
_MOST_USES = 8
_MOST_NAMES = 100
_DEFINED = re.compile(
    r"\b(?:def|class|function|func|fn|interface|struct|enum)\s+(\w{3,})|^(?:export )?(?:const |let )?(\w{3,})\s*[:=]"
)
_WORD = re.compile(r"[A-Za-z_]\w{3,}")


def mentions(
    edited: Sequence[ChangedFile], change: Sequence[ChangedFile], shown: Sequence[Section]
) -> Iterator[Section]:
    """Yield a few lines around each use, in the files of the `change`. A name that is everywhere tells nothing."""
    names = [*islice(dict.fromkeys(name for file in edited for name in _touched(file)), _MOST_NAMES)]
    if not names:
        return
    pattern, uses = re.compile(rf"\b(?:{'|'.join(names)})\b"), {name: list[tuple[int, int]]() for name in names}
    visible = {(section.path, line.number) for section in shown for line in section.lines}
    for index, file in enumerate(change):
        for at in (at for edit in file.edits for at in edit.added if (file.step.path, at + 1) not in visible):
            for name in {*pattern.findall(file.new[at])}:
                uses[name].append((index, at))
    room, kept = BUDGET, dict[int, set[int]]()
    for index, at in (use for found in uses.values() if len(found) <= _MOST_USES for use in found):
        lines = change[index].new
        more = {*range(max(at - _AROUND, 0), min(at + _AROUND + 1, len(lines)))} - kept.get(index, set())
        if (size := sum(len(lines[each]) + 9 for each in more)) <= room:
            room -= size
            kept.setdefault(index, set()).update(more)
    yield from (_section(change[index], sorted(numbers)) for index, numbers in sorted(kept.items()))


def _touched(file: ChangedFile) -> Iterator[str]:
    """Yield what each edit defines or lies in, and then the words that it takes away."""
    for edit in file.edits:
        removed, added = [file.old[at] for at in edit.removed], [file.new[at] for at in edit.added]
        above = (file.new[at] for at in reversed(range(edit.added.start)))
        is_inside = any(line[:1].isspace() for line in (*removed, *added))
        enclosing = islice(filter(None, map(_DEFINED.search, above)), 1 if is_inside else 0)
        for found in (*filter(None, map(_DEFINED.search, removed)), *enclosing):
            yield found[1] or found[2]
        yield from sorted({*_WORD.findall(" ".join(removed))} - {*_WORD.findall(" ".join(added))})


def _section(file: ChangedFile, numbers: list[int]) -> Section:
    lines: list[Line] = []
    for at in numbers:
        lines += [Line("      ⋮")] if lines and lines[-1].number != at else []
        lines.append(Line(f"{at + 1:>5} | {file.new[at]}", at + 1))
    return Section(file.step.path, f"### {spelt_out(file.step.path)} (unchanged lines that use what was edited)", lines)
