"""The normal form of a context-free grammar, as cpp/grammar/grammar.hpp states it."""

import contextlib
import graphlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmtail.arrays import Ints
from hmmtail.errors import InputError

_UNBOUNDED = 2**30  # symbols


class Production(NamedTuple):
    """parent -> [left symbol] children [right symbol], by the numbers of nonterminals."""

    parent: int
    children: tuple[int, ...]
    left: bool = False
    right: bool = False


@dataclass(frozen=True, eq=False)
class Productions:
    rules: NDArray[np.int32]  # parent, first child, second child, left, right
    shortest: NDArray[np.int32]
    longest: NDArray[np.int32]
    origins: Ints  # of each rule among those given, or -1 for one that was added and weighs nothing

    @classmethod
    def of(cls, given: Sequence[Production], names: Sequence[str], start: int) -> "Productions":
        """Refuses a nonterminal that cannot terminate, and a silent cycle. Long rules become chains of new ones."""
        rules, labels = list(given), list(names)
        for index, rule in enumerate(given):
            children = rule.children
            while len(children) > 2:
                rules.append(Production(len(labels), children[-2:]))
                children = (*children[:-2], len(labels))
                labels.append("")
            rules[index] = rule._replace(children=children)
        root = len(labels)
        rules.append(Production(root, (start,)))

        shortest = _shortest(rules, root + 1)
        if endless := [name for name, length in zip(names, shortest, strict=False) if length is None]:
            raise InputError(f"{', '.join(endless[:8])} cannot terminate: every derivation goes on for ever")
        lengths = np.minimum(np.array(shortest, object), _UNBOUNDED).astype(np.int32)

        order = np.array([*_silent_order(rules[:-1], lengths, labels), root])
        place = np.append(np.argsort(order), -1)
        table = np.array([(r.parent, *(*r.children, -1, -1)[:2], r.left, r.right) for r in rules])
        table[:, :3] = place[table[:, :3]]
        by_parent = np.argsort(table[:, 0], kind="stable")
        origins = np.where(by_parent < len(given), by_parent, -1)
        return cls(table[by_parent].astype(np.int32), lengths[order], _longest(rules, root + 1)[order], origins)

    def steps(self, length: int) -> float:
        """Roughly the terms summed in parsing one sequence."""
        first, second = self.rules[self.rules[:, 2] >= 0, 1:3].T
        ranges = self.longest - self.shortest + 1
        splits = np.minimum(np.minimum(ranges[first], ranges[second]), length / 3).sum()
        return (length + 1) ** 2 / 2 * float(len(self.rules) + splits)


def _shortest(rules: list[Production], count: int) -> list[int | None]:
    """Dijkstra's algorithm, in which a rule is ready once all its children are settled."""
    uses, waiting = defaultdict(list), [len(rule.children) for rule in rules]
    for index, rule in enumerate(rules):
        for child in rule.children:
            uses[child].append(index)
    sums = [rule.left + rule.right for rule in rules]
    ready = [(total, rule.parent) for total, rule in zip(sums, rules, strict=True) if not rule.children]
    heapify(ready)
    shortest: list[int | None] = [None] * count
    while ready:
        length, parent = heappop(ready)
        if shortest[parent] is None:
            shortest[parent] = length
            for index in uses[parent]:
                sums[index] += length
                waiting[index] -= 1
                if not waiting[index]:
                    heappush(ready, (sums[index], rules[index].parent))
    return shortest


def _longest(rules: list[Production], count: int) -> NDArray[np.int32]:
    """Whatever leads to a cycle is never ready, and stays unbounded."""
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    own = defaultdict(list)
    for rule in rules:
        sorter.add(rule.parent, *rule.children)
        own[rule.parent].append(rule)
    with contextlib.suppress(graphlib.CycleError):
        sorter.prepare()
    longest = [_UNBOUNDED] * count
    while ready := sorter.get_ready():
        for parent in ready:
            most = max(rule.left + rule.right + sum(longest[child] for child in rule.children) for rule in own[parent])
            longest[parent] = min(most, _UNBOUNDED)
        sorter.done(*ready)
    return np.array(longest, np.int32)


def _silent_order(rules: list[Production], shortest: NDArray[np.int32], labels: list[str]) -> list[int]:
    """The nonterminals, each after all that it can turn into without emitting."""
    needs: dict[int, list[int]] = {parent: [] for parent in range(len(labels))}
    for rule in rules:
        if not rule.left and not rule.right:
            least = sum(int(shortest[child]) for child in rule.children)
            needs[rule.parent] += [child for child in rule.children if shortest[child] == least]
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        cycle = [labels[node] for node in error.args[1][:0:-1] if labels[node]]
        raise InputError(f"silent cycle: {' -> '.join([*cycle, cycle[0]])}") from None
