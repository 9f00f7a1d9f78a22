"""Agglomerative clustering by the cosine of centroids, with pairs that may never meet."""

import heapq
import math
from collections.abc import Mapping

Link = tuple[float, float]
"""The dot product of two items' unit vectors, and a bonus to add to their cosine."""


def cluster(size: int, allowed: Mapping[tuple[int, int], Link], threshold: float) -> list[list[int]]:
    """Merge the closest clusters while they reach the threshold. Every pair within a cluster is in `allowed`."""
    members = {item: [item] for item in range(size)}
    squared_length = [1.0] * size
    links: list[dict[int, Link]] = [{} for _ in range(size)]
    for (a, b), link in allowed.items():
        links[a][b] = links[b][a] = link
    queue = [(-sum(link), a, b) for (a, b), link in allowed.items() if sum(link) >= threshold]
    heapq.heapify(queue)
    while queue:
        _, a, b = heapq.heappop(queue)
        if a not in members or b not in members:
            continue
        merged = len(links)
        squared_length.append(squared_length[a] + squared_length[b] + 2 * links[a][b][0])
        links.append({})
        for other in links[a].keys() & links[b].keys() & members.keys():
            (dot_a, bonus_a), (dot_b, bonus_b) = links[a][other], links[b][other]
            dot, bonus = links[merged][other] = links[other][merged] = dot_a + dot_b, min(bonus_a, bonus_b)
            score = dot / math.sqrt(squared_length[merged] * squared_length[other]) + bonus
            if score >= threshold:
                heapq.heappush(queue, (-score, other, merged))
        members[merged] = members.pop(a) + members.pop(b)
    return list(members.values())
