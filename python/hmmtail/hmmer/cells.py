"""Text as HMMER prints it."""

from hmmtail import __version__
from hmmtail.errors import escaped
from hmmtail.hmmer.results import bias_of, score_of
from hmmtail.search.hits import Domain, Hit

VERSION = f"3.4 (as implemented by hmmtail {__version__})"  # pipelines compare the number with the least that they need


def text(value: str) -> str:
    """Users' text, on one line."""
    return value if value.isprintable() else escaped(" ".join(value.split()))


def word(value: str) -> str:
    """A name as one field, which does not make its row a comment; - if there is none."""
    joined = "_".join(text(value).split()) or "-"
    return f"_{joined}" if joined.startswith("#") else joined


def bits(found: Hit | Domain) -> str:
    """The score and the bias."""
    return f"{score_of(found):6.1f} {bias_of(found):5.1f}"


def statistics(found: Hit | Domain) -> str:
    """The E-value, the score and the bias."""
    return f"{found.evalue:9.2g} {bits(found)}"


def numbers(values: tuple[int, ...], width: int) -> str:
    return " ".join(f"{value:{width}}" for value in values)
