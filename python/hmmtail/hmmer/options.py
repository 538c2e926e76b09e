"""What HMMER's command lines ask of its pipeline, apart from the thresholds."""

from dataclasses import dataclass

from hmmtail.errors import real_number, whole_number
from hmmtail.models.profile.decoding import longest_hit
from hmmtail.models.profile.profile import Profile
from hmmtail.search.hmmer_filters import BIAS_SPANS, BLOCK_LENGTH, LOCATION_LEVELS, TARGET_LEVELS, Levels

_SEEDS_WITHOUT_FILTERS = 0.3  # nhmmer needs seeds for its windows, even under --max


@dataclass(frozen=True, kw_only=True)
class HmmerOptions:
    """The filters' p-values are by default the program's own. The last four are for nhmmer and nhmmscan."""

    msv_p: float | None = None  # --F1
    viterbi_p: float | None = None  # --F2
    forward_p: float | None = None  # --F3
    bias_filter: bool = True  # off with --nobias
    max: bool = False  # no filter at all
    null2: bool = True
    longest_hit: int | None = None  # --w_length
    length_tail: float | None = None  # --w_beta
    bias_spans: tuple[int, int, int] = BIAS_SPANS  # --B1, --B2 and --B3
    block_length: int = BLOCK_LENGTH

    def __post_init__(self) -> None:
        for name in ("msv_p", "viterbi_p", "forward_p", "length_tail"):
            if getattr(self, name) is not None:
                real_number(name, getattr(self, name), 0)
        for span in self.bias_spans:
            whole_number("bias_spans", span, 0, 2**62)
        whole_number("block_length", self.block_length, 1, 2**62)
        whole_number("longest_hit", self.longest_hit or 1, 1, 2**31)

    def levels(self, locations: bool) -> Levels:
        if self.max:
            return Levels(_SEEDS_WITHOUT_FILTERS if locations else 1, 1, 1, False)
        given, usual = (self.msv_p, self.viterbi_p, self.forward_p), LOCATION_LEVELS if locations else TARGET_LEVELS
        msv, viterbi, forward = (own if p is None else min(p, 1) for p, own in zip(given, usual, strict=False))
        return Levels(msv, viterbi, forward, self.bias_filter)

    def hit_length(self, profile: Profile) -> int:
        return self.longest_hit or longest_hit(profile, self.length_tail or None)
