"""A p-value for each sequence, at its own length."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hmmtail.arrays import Floats
from hmmtail.calibration.calibration import Calibration, calibrate
from hmmtail.errors import InputError, one_of
from hmmtail.io.streams import Source
from hmmtail.models.base import Model
from hmmtail.models.locator import Locator
from hmmtail.significance.composition import CORRECTED_BELOW, raise_for_composition

NULLS = ("background", "composition")


@dataclass(frozen=True)
class PValues:
    """Arrays with an entry for each sequence, or numbers for one sequence. The error is a standard error."""

    score: Floats
    log10_p: Floats
    log10_p_error: Floats
    log10_p_background: Floats


def check_null(model: Model, null: str | None) -> str:
    null = one_of("null", model.default_null if null is None else null, NULLS)
    if null == "composition" and (model.alphabet is None or model.length_shape):
        raise InputError(f"null 'composition' is for single sequences of symbols, which {model.name} does not score")
    return null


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

    `null` is "background", or "composition", which also allows for biased residues and is the default for profiles.
    `calibration` is a Calibration of this model, whose kind, background and seed then hold, or a saved one's path.
    """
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
    null = check_null(model, null)
    batch, single = model.encode(sequences, threads)
    scores = model.score_batch(batch, calibration.scoring, threads)
    plain, errors = calibration.log10_p(scores, model.lengths(batch), threads=threads)
    log10_p = plain.copy()
    if null == "composition" and len(low := np.flatnonzero(plain <= CORRECTED_BELOW)):
        part = batch.take(low)
        best = None
        if isinstance(model, Locator):
            domains = model.find_domains(part, threads)
            best = domains.take(domains.best(model.score_domains(part, domains, calibration.scoring, threads)))
        log10_p[low], errors[low] = raise_for_composition(
            calibration, part, best, scores[low], plain[low], errors[low], threads
        )
    columns = (scores, log10_p, errors, plain)
    return PValues(*(column[0] if single else column for column in columns))
