"""What a hidden Markov model's score is worth: how often noise, or a real signal, would score that high."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# Names are imported on first use, so that `hmmtail --help` needs no numpy. Keep the two lists alike.
_HOMES = {
    "Alignment": "models.alignment.alignment",
    "Annotation": "annotation.domains",
    "Anomalies": "significance.anomaly",
    "Autoregressive": "models.ordinary.autoregressive",
    "Calibration": "calibration.calibration",
    "CustomBackground": "models.custom",
    "Database": "search.database",
    "Estimate": "sampling.estimate",
    "ExplicitDuration": "models.ordinary.durations",
    "Family": "family.iterating",
    "Fit": "learn.trainer",
    "Gaussian": "models.ordinary.gaussian",
    "GaussianMixture": "models.ordinary.mixture",
    "Grammar": "models.grammar.grammar",
    "HMM": "models.ordinary.hmm",
    "Hit": "search.hits",
    "InputError": "errors",
    "Library": "search.library",
    "MarkovBackground": "models.background",
    "MinimumDuration": "models.ordinary.durations",
    "Model": "models.base",
    "Monitor": "significance.monitor",
    "Motif": "models.motif",
    "MultipleAlignment": "models.msa",
    "NegativeBinomialDuration": "models.ordinary.durations",
    "PValues": "significance.significance",
    "Poisson": "models.ordinary.poisson",
    "Threshold": "rates.thresholds",
    "Windows": "significance.anomaly",
    "align": "family.aligning",
    "annotate": "annotation.annotate",
    "anomaly_pvalues": "significance.anomaly",
    "anomaly_threshold": "significance.anomaly",
    "anomaly_windows": "significance.anomaly",
    "build": "family.building",
    "calibrate": "calibration.calibration",
    "false_negative_rate": "rates.rates",
    "false_positive_rate": "rates.rates",
    "fit": "learn.fit",
    "from_hmmlearn": "io.hmmlearn",
    "iterate": "family.iterating",
    "load": "io.load",
    "load_all": "io.load",
    "load_background": "io.backgrounds",
    "load_motifs": "io.motifs",
    "load_queries": "io.queries",
    "pvalues": "significance.pvalues",
    "save_calibrations": "calibration.calibration",
    "scan": "search.scan",
    "scan_sites": "search.sites",
    "segments": "models.ordinary.segments",
    "temperature_curve": "rates.paper",
    "threshold": "rates.thresholds",
    "to_pandas": "output.columns",
    "true_negative_rate": "rates.rates",
    "true_positive_rate": "rates.rates",
    "write_bed": "output.features",
    "write_gff": "output.features",
}

if TYPE_CHECKING:
    from hmmtail import plot as plot
    from hmmtail.annotation.annotate import annotate as annotate
    from hmmtail.annotation.domains import Annotation as Annotation
    from hmmtail.calibration.calibration import Calibration as Calibration
    from hmmtail.calibration.calibration import calibrate as calibrate
    from hmmtail.calibration.calibration import save_calibrations as save_calibrations
    from hmmtail.errors import InputError as InputError
    from hmmtail.family.aligning import align as align
    from hmmtail.family.building import build as build
    from hmmtail.family.iterating import Family as Family
    from hmmtail.family.iterating import iterate as iterate
    from hmmtail.io.backgrounds import load_background as load_background
    from hmmtail.io.hmmlearn import from_hmmlearn as from_hmmlearn
    from hmmtail.io.load import load as load
    from hmmtail.io.load import load_all as load_all
    from hmmtail.io.motifs import load_motifs as load_motifs
    from hmmtail.io.queries import load_queries as load_queries
    from hmmtail.learn.fit import fit as fit
    from hmmtail.learn.trainer import Fit as Fit
    from hmmtail.models.alignment.alignment import Alignment as Alignment
    from hmmtail.models.background import MarkovBackground as MarkovBackground
    from hmmtail.models.base import Model as Model
    from hmmtail.models.custom import CustomBackground as CustomBackground
    from hmmtail.models.grammar.grammar import Grammar as Grammar
    from hmmtail.models.motif import Motif as Motif
    from hmmtail.models.msa import MultipleAlignment as MultipleAlignment
    from hmmtail.models.ordinary.autoregressive import Autoregressive as Autoregressive
    from hmmtail.models.ordinary.durations import ExplicitDuration as ExplicitDuration
    from hmmtail.models.ordinary.durations import MinimumDuration as MinimumDuration
    from hmmtail.models.ordinary.durations import NegativeBinomialDuration as NegativeBinomialDuration
    from hmmtail.models.ordinary.gaussian import Gaussian as Gaussian
    from hmmtail.models.ordinary.hmm import HMM as HMM
    from hmmtail.models.ordinary.mixture import GaussianMixture as GaussianMixture
    from hmmtail.models.ordinary.poisson import Poisson as Poisson
    from hmmtail.models.ordinary.segments import segments as segments
    from hmmtail.output.columns import to_pandas as to_pandas
    from hmmtail.output.features import write_bed as write_bed
    from hmmtail.output.features import write_gff as write_gff
    from hmmtail.rates.paper import temperature_curve as temperature_curve
    from hmmtail.rates.rates import false_negative_rate as false_negative_rate
    from hmmtail.rates.rates import false_positive_rate as false_positive_rate
    from hmmtail.rates.rates import true_negative_rate as true_negative_rate
    from hmmtail.rates.rates import true_positive_rate as true_positive_rate
    from hmmtail.rates.thresholds import Threshold as Threshold
    from hmmtail.rates.thresholds import threshold as threshold
    from hmmtail.sampling.estimate import Estimate as Estimate
    from hmmtail.search.database import Database as Database
    from hmmtail.search.hits import Hit as Hit
    from hmmtail.search.library import Library as Library
    from hmmtail.search.scan import scan as scan
    from hmmtail.search.sites import scan_sites as scan_sites
    from hmmtail.significance.anomaly import Anomalies as Anomalies
    from hmmtail.significance.anomaly import Windows as Windows
    from hmmtail.significance.anomaly import anomaly_pvalues as anomaly_pvalues
    from hmmtail.significance.anomaly import anomaly_threshold as anomaly_threshold
    from hmmtail.significance.anomaly import anomaly_windows as anomaly_windows
    from hmmtail.significance.monitor import Monitor as Monitor
    from hmmtail.significance.pvalues import pvalues as pvalues
    from hmmtail.significance.significance import PValues as PValues

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "plot":
        return importlib.import_module("hmmtail.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'hmmtail' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hmmtail.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "plot"]
