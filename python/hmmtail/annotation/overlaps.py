"""Which of one protein's domains stay. Each rule takes them best first, and keeps those that clash with none kept."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from string import ascii_lowercase, ascii_uppercase
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from hmmtail.io.clans import Clans

_BIN = 256  # residues; a domain is set only against those that share a bin with it
_BITS = str.maketrans(f"{ascii_uppercase}*{ascii_lowercase}", "1" * 27 + "0" * 26, "-.")


class Place(NamedTuple):
    """A domain's aligned residues, from 1 and inclusive. Bit i of `matched` says that start + i is in a match state."""

    start: int
    end: int
    matched: int
    family: tuple[str, str]  # the profile's name and accession


def matched_bits(target_row: str) -> int:
    """From an alignment's row, in which inserted residues are small letters."""
    return int(target_row.translate(_BITS)[::-1], 2)


def share_matches(a: Place, b: Place) -> bool:
    """Over half of the fewer residues in match states. A domain that lies in another's insert shares none."""
    first, second = sorted((a, b))
    shared = (first.matched >> (second.start - first.start)) & second.matched
    return 2 * shared.bit_count() > min(a.matched.bit_count(), b.matched.bit_count())


def within_clan(clans: "Clans") -> Callable[[Place, Place], bool]:
    """pfam_scan's rule: any overlap within a clan, unless Pfam says that the two nest. No other domains compete."""

    def clash(a: Place, b: Place) -> bool:
        clan = clans.of(*a.family)
        return bool(clan) and clan == clans.of(*b.family) and not clans.may_nest(a.family, b.family)

    return clash


def kept(best_first: Iterable[Place], clash: Callable[[Place, Place], bool]) -> list[int]:
    """Their numbers. `clash` is asked only of two that overlap."""
    bins: defaultdict[int, list[Place]] = defaultdict(list)
    numbers = []
    for number, place in enumerate(best_first):
        own = [bins[each] for each in range(place.start // _BIN, place.end // _BIN + 1)]
        near = (other for each in own for other in each if other.start <= place.end and place.start <= other.end)
        if not any(clash(place, other) for other in near):
            numbers.append(number)
            for each in own:
                each.append(place)
    return numbers
