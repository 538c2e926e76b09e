"""Models to the files that `load` reads."""

import io
import os

from hmmtail.errors import InputError
from hmmtail.io.json_models import describe_alignment, describe_motif
from hmmtail.io.output import json_text, write_bytes
from hmmtail.models.alignment import Alignment
from hmmtail.models.base import Model
from hmmtail.models.boltzmann import Boltzmann
from hmmtail.models.grammar import Grammar
from hmmtail.models.motif import Motif
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.profile import Profile


def save(model: Model, path: str | os.PathLike[str]) -> None:
    write_bytes(path, file_content(model))


def file_content(model: Model) -> bytes:
    """HMMER's text format for a profile, which does not hold its mode, and otherwise JSON."""
    description: object
    match model:
        case Profile():
            text = io.BytesIO()
            model.hmm.write(text)
            return text.getvalue()
        case HMM():
            description = model.describe()
        case Alignment():
            description = describe_alignment(model)
        case Motif():
            description = describe_motif(model)
        case Boltzmann() | Grammar():
            description = model.description
        case _:
            raise InputError(f"a {type(model).__name__} has no file format")
    return json_text(description).encode()
