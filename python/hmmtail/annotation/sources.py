"""The proteomes of one run, and their names."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hmmtail.errors import InputError
from hmmtail.io.formats import SEQUENCES
from hmmtail.io.sequences import are_paths
from hmmtail.io.streams import Source, head, is_folder, is_text, kind_of, open_text, source_name, warn_of_skipped

# One for the format and one for compression. The numbers in bin.12 and GCF_000005845.2_ASM584v2 are part of a name.
_SUFFIXES = re.compile(r"(?<=.)(?:\.(?:aa|pep))?(?:\.[A-Za-z]{1,7})??(?:\.(?:gz|bgz|bz2|xz|zst))?\Z")


class Proteome(NamedTuple):
    source: str
    proteins: Any  # a path, or sequences in memory


def proteomes(proteins: Any) -> list[Proteome]:
    """Of a path, a folder or several of those. Anything else is one proteome without a name."""
    if isinstance(proteins, Iterator):  # such as Path.glob's, or a parser's records
        start = list(itertools.islice(proteins, 1))
        proteins = [*start, *proteins] if are_paths(start) else itertools.chain(start, proteins)
    if not (isinstance(proteins, str | os.PathLike) or are_paths(proteins)):
        return [Proteome("", proteins)]
    paths = files_of([proteins] if isinstance(proteins, str | os.PathLike) else proteins)
    return list(map(Proteome, _names([source_name(path) for path in paths]), paths))


def files_of(given: Sequence[Source]) -> list[Source]:
    """With each folder's files in its place. A missing file is refused here, before any work."""
    if others := [each for each in given if not isinstance(each, str | os.PathLike)]:
        raise InputError(f"a list of proteomes must hold only paths, not a {type(others[0]).__name__}")
    paths = [path for each in given for path in (_sequence_files(each) if is_folder(each) else [each])]
    files = [path for path in paths if path != "-" and not is_text(path)]
    if missing := next((path for path in files if not os.path.exists(path)), None):
        raise InputError(f"{source_name(missing)}: No such file or directory")
    ((twice, times),) = Counter(os.path.relpath(source_name(path)) for path in paths).most_common(1)
    if times > 1:
        raise InputError(f"{twice} is given twice, so its proteins would be counted twice")
    return paths


def _sequence_files(folder: Any) -> list[Path]:
    """An empty file is kept, so that a proteome whose download failed is reported and not passed over."""
    chosen: list[Path] = []
    others: list[Path] = []
    for path in sorted(Path(folder).iterdir()):
        if not path.name.startswith("."):
            (others if path.is_dir() or not _may_hold_sequences(path) else chosen).append(path)
    if not chosen:
        raise InputError(f"{source_name(folder)}: is a folder in which no file holds sequences")
    warn_of_skipped(folder, others)
    return chosen


def _may_hold_sequences(path: Path) -> bool:
    with open_text(path) as file:
        return not (start := head(file)) or kind_of(path, start, SEQUENCES) in SEQUENCES


def _names(paths: list[str]) -> list[str]:
    """Files of one name, as NCBI's protein.faa, get as many of their folders as tell them apart, or their suffixes."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    names = [_SUFFIXES.sub("", path.name, count=1) for path in whole]
    siblings = Counter(zip(names, (path.parent for path in whole), strict=True))
    names = [path.name if siblings[name, path.parent] > 1 else name for name, path in zip(names, whole, strict=True)]
    for depth in range(2, max(len(path.parts) for path in whole) + 1):
        counts = Counter(names)
        names = [
            f"{path.parts[-depth]}/{name}" if counts[name] > 1 and depth <= len(path.parts) else name
            for name, path in zip(names, whole, strict=True)
        ]
    return names
