"""HMMER's programs, with its scores, thresholds, reports and tables, and our E-values. See docs/hmmer.md."""

from hmmtail.hmmer.output import Run, write
from hmmtail.hmmer.programs import hmmscan, hmmsearch, nhmmer
from hmmtail.hmmer.results import Match, Result, Thresholds
from hmmtail.search.hmmer_options import HmmerOptions

__all__ = ["HmmerOptions", "Match", "Result", "Run", "Thresholds", "hmmscan", "hmmsearch", "nhmmer", "write"]
