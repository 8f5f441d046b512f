"""Connected components, by breadth-first search."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def components(
    nodes: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]
) -> Iterator[list[Node]]:
    """Each starts at the first of its nodes in `nodes`, and goes outwards from there."""
    seen = set()
    for first in nodes:
        if first not in seen:
            seen.add(first)
            component = [first]
            for node in component:
                new = dict.fromkeys(other for other in neighbours(node) if other not in seen)
                seen.update(new)
                component += new
            yield component
