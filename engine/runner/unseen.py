"""What a reviewer has yet to see of a change, given the steps that it has seen. All three workflows use it."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...events.files import Step
from ..store.blobs import Blobs
from ..store.queries import Seen
from ..workspace.change import ChangedFile, with_edits
from ..workspace.patches import lines_of
from .prompt_content import Section
from .sections import by_path, changes

Chain = list[Seen]
"""Steps that lead on from the base."""

_MOST_TRIED = 8
_SINCE = ", since you last reviewed it"


@dataclass
class Unseen:
    # Each from the base, or from the nearest content that the reviewer has seen.
    files: list[ChangedFile] = field(default_factory=list[ChangedFile])
    # By path: the steps that stand in for what is not shown.
    relied: dict[str, Chain] = field(default_factory=dict[str, Chain])
    carried: set[str] = field(default_factory=set[str])
    # Why a file that it had seen is shown from the base all the same.
    again: dict[str, str] = field(default_factory=dict[str, str])


def seen_in(run: str, steps: Iterable[Step]) -> Callable[[str], list[Seen]]:
    """Return the look-up for a reviewer that has seen just these steps."""
    rows = [Seen(run, **step.model_dump()) for step in steps]
    return lambda path: [row for row in rows if row.path == path]


def unseen(
    blobs: Blobs,
    files: Sequence[ChangedFile],
    seen: Callable[[str], Sequence[Seen]],
    in_full: Mapping[str, str],
    carries: bool = False,
) -> Unseen:
    """`in_full` gives the cause for each file that has to be shown from the base."""
    found = Unseen()
    for file in files:
        step = file.step
        rows = [row for path in {step.path: 1, step.old_path: 1} for row in seen(path) if _serves(row, step)]
        chains = reached(step, rows)
        same = [
            row for row in rows if carries and step.patch and row.before != step.before and _is_same_patch(row, step)
        ]
        chain, shown = chains.get((step.path, step.after)) or same[:1], None
        if not chain and step.kind == "text":
            chain, shown = _nearest(blobs, file, chains)
        if not chain or step.path in in_full:
            found.files.append(file)
            found.again |= {step.path: in_full[step.path]} if chain else {}
            continue
        found.relied.setdefault(step.path, []).extend(chain)
        found.carried |= {step.path} if chain == same[:1] else set()
        found.files += [shown] if shown and shown not in found.files else []
    return found


def _serves(row: Seen, step: Step) -> bool:
    """A file that was only listed has not been seen, unless it still cannot be shown."""
    return row.kind in ("text", step.kind) or (row.kind != "unshowable" and step.kind != "text")


def _is_same_patch(row: Seen, step: Step) -> bool:
    return (row.patch, row.path, row.old_path) == (step.patch, step.path, step.old_path)


def reached(step: Step, rows: Sequence[Seen]) -> dict[tuple[str, str], Chain]:
    """Return the shortest chain from a step's start to each (path, content), in the order of `rows`."""
    leaving: dict[tuple[str, str] | None, list[Seen]] = {}
    for row in rows:
        leaving.setdefault((row.old_path, row.before) if row.before else None, []).append(row)
    chains: dict[tuple[str, str], Chain] = {}
    pending = deque([((step.old_path, step.before), Chain())])
    while pending:
        node, chain = pending.popleft()
        for row in leaving.pop(node if node[1] else None, ()):
            if (row.path, row.after) not in chains:
                chains[row.path, row.after] = [*chain, row]
                pending.append(((row.path, row.after), chains[row.path, row.after]))
    return {node: chains[node] for row in rows if (node := (row.path, row.after)) in chains}


def _nearest(
    blobs: Blobs, file: ChangedFile, chains: Mapping[tuple[str, str], Chain]
) -> tuple[Chain, ChangedFile | None]:
    """Return the step from the seen content that differs least, unless the base differs less."""
    new = Counter(file.new)

    def distance(old: Sequence[str]) -> int:
        return sum(len(line) * abs(count) for line, count in _difference(new, old).items())

    best: tuple[Chain, ChangedFile | None] = ([], None)
    least = distance(file.old)
    for chain in [chain for chain in chains.values() if chain[-1].text][:_MOST_TRIED]:
        last = chain[-1]
        if (old := lines_of(blobs, last.text)) is not None and (size := distance(old)) < least:
            step = file.step.model_copy(update={"old_path": last.path, "before": last.after, "patch": ""})
            best, least = (chain, ChangedFile(step, old, file.new, is_follow_up=True)), size
    return best


def _difference(new: Counter[str], old: Sequence[str]) -> Counter[str]:
    difference = new.copy()
    difference.subtract(old)
    return difference


def with_all_edits(found: Sequence[Unseen]) -> None:
    """Find the edits of every reviewer's follow-ups at once."""
    wanted = {file.step: file for each in found for file in each.files if file.is_follow_up}
    done = dict(zip(wanted, with_edits([*wanted.values()]), strict=True))
    for each in found:
        each.files = [done[file.step] if file.is_follow_up else file for file in each.files]


def sections_for(found: Unseen) -> Iterator[Section]:
    for files in by_path(sorted(found.files, key=lambda file: file.step.path)).values():
        yield from changes(files, _SINCE if files[0].is_follow_up else "")
