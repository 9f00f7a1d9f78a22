"""Import cycles. Only what the given files can reach is read."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import pairwise

from .rules import Violation
from .versions import BaseTree, Version

Edges = Callable[[str], Collection[str]]
_MOST_PER_TANGLE = 10


def tangles(edges: Edges, starts: Iterable[str]) -> dict[str, int]:
    """Number each file reached, so that files that can all reach each other share a number (Tarjan's algorithm)."""
    low: dict[str, int] = {}
    done: dict[str, int] = {}
    pending: list[str] = []
    for start in starts:
        if start in low:
            continue
        low[start] = len(low)
        pending.append(start)
        stack = [(start, low[start], iter(edges(start)))]
        while stack:
            path, number, targets = stack[-1]
            for target in targets:
                if target not in low:
                    low[target] = len(low)
                    pending.append(target)
                    stack.append((target, low[target], iter(edges(target))))
                    break
                if target not in done and low[target] < low[path]:
                    low[path] = low[target]
            else:
                stack.pop()
                if low[path] < number:
                    low[stack[-1][0]] = min(low[stack[-1][0]], low[path])
                else:
                    while path not in done:
                        done[pending.pop()] = number
    return done


def cycles_through(
    now: Version, paths: Collection[str], base: BaseTree | None = None
) -> Iterator[tuple[Violation, bool]]:
    """Yield the shortest cycle through each import of these files that closes one, and whether the base had it."""
    tangle = tangles(now.edges, paths)
    closing: dict[int, list[tuple[str, str]]] = {}
    for path in sorted(paths):
        for target in now.edges(path):
            if tangle[target] == tangle[path]:
                closing.setdefault(tangle[path], []).append((path, target))
    old_name = base.old_name if base else str

    def existed(path: str, target: str) -> bool:
        return base is not None and base.had_import(path, target)

    def inside(path: str) -> list[str]:
        return [target for target in now.edges(path) if tangle[target] == tangle[path]]

    @cache
    def as_before(path: str) -> list[str]:
        return [target for target in inside(path) if existed(path, target)]

    for imports in closing.values():
        old = [each for each in imports if existed(*each)]
        before = tangles(as_before, [path for path, _ in old])
        kept = [(path, target) for path, target in old if before[path] == before[target]]
        # Old imports alone close a new cycle when a name elsewhere comes to mean another file.
        new = [each for each in imports if not existed(*each)] or ([] if kept else old)
        for preexisting, cycles in (
            (False, _cycles(inside, new, _MOST_PER_TANGLE)),
            (True, _cycles(as_before, kept, 1)),
        ):
            for cycle in cycles:
                yield _violation(cycle, now.edges(cycle[0])[cycle[1]], old_name), preexisting


def _cycles(edges: Edges, imports: list[tuple[str, str]], most: int) -> list[list[str]]:
    cycles: list[list[str]] = []
    covered: set[tuple[str, str]] = set()
    for path, target in imports:
        if len(cycles) == most:
            break
        if (path, target) not in covered:
            cycles.append([path, *_shortest(edges, target, path)])
            covered.update(pairwise(cycles[-1]))
    return cycles


def _shortest(edges: Edges, start: str, goal: str) -> list[str]:
    came_from = {start: start}
    queue = deque([start])
    while queue and goal not in came_from:
        for target in edges(path := queue.popleft()):
            if target not in came_from:
                came_from[target] = path
                queue.append(target)
    route = [goal]
    while route[-1] != start:
        route.append(came_from[route[-1]])
    return route[::-1]


def _violation(cycle: list[str], line: int, old_name: Callable[[str], str]) -> Violation:
    shown = cycle if len(cycle) <= 12 else [*cycle[:6], f"… {len(cycle) - 10} more", *cycle[-4:]]
    return Violation(
        "import-cycle",
        cycle[0],
        line,
        f"Import cycle of {len(cycle) - 1} files",
        " → ".join(shown),
        subject="\0".join(sorted(map(old_name, cycle[1:]))),
    )
