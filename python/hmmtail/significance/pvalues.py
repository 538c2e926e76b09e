"""A p-value for each sequence, at its own length."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmtail.calibration.calibration import Calibration, calibrate
from hmmtail.errors import InputError
from hmmtail.io.load import as_model
from hmmtail.io.streams import Source
from hmmtail.models.base import Model
from hmmtail.models.objects import named, text_of
from hmmtail.models.ordinary.hmm import HMM
from hmmtail.models.ordinary.recordings import Recordings
from hmmtail.significance.significance import PValues, Significance, check_null


def pvalues(
    model: Model,
    sequences: Any,
    *,
    kind: str | None = None,
    temperature: float = 1.0,
    null: str | None = None,
    background: object = None,
    calibration: Calibration | Source | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> PValues:
    """How often noise of each sequence's length would score as high.

    `null` is "background", or "composition", which first takes from each score what biased residues and repeats
    explain. That is the default for profiles and queries.
    `calibration` is a Calibration of this model, whose kind, background and seed then hold, or a saved one's path.
    """
    model = as_model(model)
    if not isinstance(calibration, Calibration):
        calibration = calibrate(
            model, kind=kind, temperature=temperature, background=background, file=calibration, seed=seed
        )
    elif calibration.model.fingerprint != model.fingerprint:
        raise InputError(f"calibration is of another model or mode than {model.name}")
    elif (
        (kind or temperature != 1)
        and model.scoring(kind or calibration.scoring.kind, temperature) != calibration.scoring
    ) or (
        background is not None and model.check_background(background).fingerprint != calibration.background.fingerprint
    ):
        raise InputError("calibration was made for another kind, temperature or background")
    pipeline = Significance(calibration, check_null(model, null), threads)
    sequences = list(sequences) if isinstance(sequences, Iterator) else sequences
    batch, single = model.encode(sequences, threads)
    if isinstance(model, HMM) and not single and (split := Recordings.of(sequences, model.columns)).rows:
        sequences = dict.fromkeys(split.names)
    found = replace(
        pipeline.run(batch),
        target=_names(sequences, len(batch), single or bool(model.length_shape)),
        length=model.lengths(batch).sum(axis=1) if model.length_shape else batch.lengths,
    )
    return found.take(0) if single else found


def _names(sequences: Any, count: int, unnamed: bool) -> NDArray[Any]:
    """A list of symbols, an array of numbers or a pair has no name of its own."""
    if text_of(sequences) is None and (unnamed or isinstance(sequences, np.ndarray)):
        return np.arange(1, count + 1)
    return np.fromiter((name for name, _ in named(sequences)), object, count)
