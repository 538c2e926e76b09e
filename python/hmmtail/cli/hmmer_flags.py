"""The options of HMMER's programs."""

from typing import Any, NamedTuple

import click

from hmmtail.cli import options

FILE, FLAG = click.STRING, None
ALIGNED = "stockholm", "pfam", "afa", "a2m", "clustal", "clustallike", "phylip", "phylips", "selex", "psiblast"
CUTOFFS = "cut_ga", "cut_nc", "cut_tc"

_POSITIVE, _SHARE, _COUNT = click.FloatRange(0, min_open=True), click.FloatRange(0, 1), click.IntRange(1)
_FORMATS = "fasta", "embl", "genbank", "ddbj", "uniprot", *ALIGNED
_MATRICES = *(f"BLOSUM{n}" for n in (45, 50, 62, 80, 90)), *(f"PAM{n}" for n in (30, 70, 120, 240))
_NHMMER, _JACK = ("nhmmer",), ("jackhmmer",)
_DNA, _QUERIES = ("nhmmer", "nhmmscan"), ("phmmer", "jackhmmer")
_PROTEIN, _BUILDERS = ("hmmsearch", "hmmscan", *_QUERIES), (*_QUERIES, "nhmmer")
_ALL, _SEARCHES, _PROFILES = (*_PROTEIN, *_DNA), ("hmmsearch", *_BUILDERS), ("hmmsearch", "hmmscan", *_DNA)


class Option(NamedTuple):
    flag: str
    key: str
    type: Any
    help: str
    shown: str = ""  # as "label: value" in the report's header, with {} for the value and {kind} for that of a target
    programs: tuple[str, ...] = _ALL


# fmt: off
# Those whose keys are options of pyhmmer's builder.
BUILDING = (
    Option("--popen", "popen", click.FloatRange(0, 0.5, max_open=True), "For a sequence, the probability of a gap.",
           "gap open probability: {:f}", _BUILDERS),
    Option("--pextend", "pextend", click.FloatRange(0, 1, max_open=True), "And that it goes on.",
           "gap extend probability: {:f}", _BUILDERS),
    Option("--mx", "score_matrix", click.Choice(_MATRICES, case_sensitive=False), "Its matrix.  [BLOSUM62]",
           "subst score matrix (built-in): {}", _QUERIES),
    Option("--fragthresh", "fragthresh", _SHARE, "Rows up to this share of the columns are fragments.  [0.5]",
           "define fragments if <= x*alen: {:.3f}", _JACK),
    Option("--wid", "wid", _SHARE, "The identity for --wblosum.", "frac id cutoff for BLOSUM wgts: {:f}", _JACK),
    Option("--eset", "effective_number", _POSITIVE, "The effective number of sequences.",
           "effective seq number: set to {:f}", _JACK),
    Option("--ere", "ere", _POSITIVE, "The least bits a node.", "minimum rel entropy target: {:f} bits", _JACK),
    Option("--esigma", "esigma", _POSITIVE, "And a profile.", "entropy target sigma parameter: {:f} bits", _JACK),
    Option("--eid", "eid", _SHARE, "The identity for --eclust.", "frac id cutoff for --eclust: {:f}", _JACK),
    *(Option(f"--E{stage}{what}", f"E{stage}{what}", _COUNT, f"The {noun} of the sequences that calibrate {name}.",
             f"seq {noun}, {name} {fit} fit: {{}}", _QUERIES)
      for stage, name, fit in (("m", "MSV", "Gumbel mu"), ("v", "Vit", "Gumbel mu"), ("f", "Fwd", "exp tau"))
      for what, noun in (("L", "length"), ("N", "number"))),
    Option("--Eft", "Eft", click.FloatRange(0, 1, min_open=True, max_open=True), "The share of those that is fitted.",
           "tail mass for Fwd exp tau fit: {:f}", _QUERIES),
    Option("--seed", "seed", click.IntRange(0, 2**31 - 1), "For calibrating the profiles that are built.  [42]",
           "random number seed set to: {}"),
)
# Flags that each choose a value of one of those options.
SCHEMES: dict[str, dict[str, str | None]] = {
    "weighting": {"wpb": "pb", "wgsc": "gsc", "wblosum": "blosum", "wnone": "none"},
    "effective_number": {"eent": "entropy", "eclust": "clust", "enone": "none"},
    "prior_scheme": {"pnone": None, "plaplace": "laplace"},
}
OPTIONS = (
    Option("-N", "rounds", _COUNT, "The most rounds.  [5]", "maximum iterations set to: {}", _JACK),
    Option("-o", "output", FILE, "Write the report here.", "output directed to file: {}"),
    Option("-A", "msa", FILE, "Write the included hits, aligned, in Stockholm.", "MSA of all hits saved to file: {}",
           _SEARCHES),
    Option("--tblout", "tblout", FILE, "Write a table of the hits.", "per-seq hits tabular output: {}"),
    Option("--domtblout", "domtblout", FILE, "And of the domains.", "per-dom hits tabular output: {}", _PROTEIN),
    Option("--pfamtblout", "pfamtblout", FILE, "In Pfam's format.", "pfam-style tabular hit output: {}", _PROTEIN[:3]),
    Option("--dfamtblout", "dfamtblout", FILE, "In Dfam's format.", "hits output in Dfam format: {}", _DNA),
    Option("--hmmout", "hmmout", FILE, "Write the queries' profiles.", "hmm output: {}", _NHMMER),
    Option("--chkhmm", "chkhmm", FILE, "Write each round's profile to FILE-N.hmm.",
           "HMM checkpoint files output: {}-<i>.hmm", _JACK),
    Option("--chkali", "chkali", FILE, "And its alignment to FILE-N.sto.", "MSA checkpoint files output: {}-<i>.sto",
           _JACK),
    Option("--acc", "accessions", FLAG, "Report accessions for names.", "prefer accessions over names: yes"),
    Option("--noali", "noali", FLAG, "Report no alignments.", "show alignments in output: no"),
    Option("--notextw", "notextw", FLAG, "Let lines be of any length.", "max ASCII text line length: unlimited"),
    Option("--textw", "width", click.IntRange(120), "The longest line.  [120]", "max ASCII text line length: {}"),
    Option("-E", "evalue", _POSITIVE, "Report hits up to this E-value.  [10]",
           "{kind} reporting threshold: E-value <= {:g}"),
    Option("-T", "score", float, "Instead, from this score.", "{kind} reporting threshold: score >= {:g}"),
    Option("--domE", "domain_evalue", _POSITIVE, "Report domains up to this conditional E-value.  [10]",
           "domain reporting threshold: E-value <= {:g}", _PROTEIN),
    Option("--domT", "domain_score", float, "Instead, from this score.", "domain reporting threshold: score >= {:g}",
           _PROTEIN),
    Option("--incE", "include_evalue", _POSITIVE, "Include hits up to this E-value.  [0.01; jackhmmer 0.001]",
           "{kind} inclusion threshold: E-value <= {:g}"),
    Option("--incT", "include_score", float, "Instead, from this score.", "{kind} inclusion threshold: score >= {:g}"),
    Option("--incdomE", "include_domain_evalue", _POSITIVE, "Include domains up to this conditional E-value.  [same]",
           "domain inclusion threshold: E-value <= {:g}", _PROTEIN),
    Option("--incdomT", "include_domain_score", float, "Instead, from this score.",
           "domain inclusion threshold: score >= {:g}", _PROTEIN),
    *(Option(f"--{key}", key, FLAG, f"For all those, use {key[4:].upper()} lines.",
             f"model-specific thresholding: {key[4:].upper()} cutoffs", _PROFILES) for key in CUTOFFS),
    Option("--max", "max", FLAG, "Use no filter.", "Max sensitivity mode: on [all heuristic filters off]"),
    Option("--F1", "msv_p", float, "The MSV filter's p-value.  [0.02]", "MSV filter P threshold: <= {:g}"),
    Option("--F2", "viterbi_p", float, "The Viterbi filter's.  [1e-3; DNA 3e-3]", "Vit filter P threshold: <= {:g}"),
    Option("--F3", "forward_p", float, "The Forward filter's.  [1e-5; DNA 3e-5]", "Fwd filter P threshold: <= {:g}"),
    Option("--nobias", "nobias", FLAG, "Use no bias filter.", "biased composition HMM filter: off"),
    *(Option(f"--B{number}", f"span{number}", click.IntRange(0), f"The most bases whose bias counts for {name}.  [{n}]",
             f"biased comp {name} window len: {{}}", _DNA)
      for number, name, n in ((1, "SSV", 110), (2, "Viterbi", 240), (3, "Forward", 1000))),
    Option("--nonull2", "nonull2", FLAG, "Leave the bias in the scores.", "null2 bias corrections: off"),
    Option("--sampled", "sampled", FLAG, "Give hmmtail's E-values, in place of HMMER's.", "E-values: sampled"),
    Option("-Z", "database_size", _POSITIVE, "The targets that E-values count.", "sequence search space set to: {:.0f}",
           _PROTEIN),
    Option("-Z", "database_size", _POSITIVE, "The megabases that E-values count.", "database size is set to: {:.1f} Mb",
           _NHMMER),
    Option("--domZ", "domain_database_size", _POSITIVE, "The hits that conditional E-values count.",
           "domain search space set to: {:.0f}", _PROTEIN),
    Option("--watson", "watson", FLAG, "Search the top strand only.", "search only top strand: on", _DNA),
    Option("--crick", "crick", FLAG, "Search the bottom strand only.", "search only bottom strand: on", _DNA),
    Option("--w_length", "longest_hit", click.IntRange(4), "The length that scores refer to.  [MAXL]",
           "window length : {}", _DNA),
    Option("--w_beta", "length_tail", _SHARE, "Instead, the share of hits that are longer.",
           "window length beta value: {:g}", _DNA),
    Option("--block_length", "block_length", click.IntRange(50_000), "The bases that are filtered together.",
           "block length : {}", _NHMMER),
    Option("--qformat", "query_format", options.choice("hmm", *_FORMATS), "The queries' format.",
           "query format asserted: {}", _NHMMER),
    Option("--qsingle_seqs", "qsingle_seqs", FLAG, "Each row of an alignment is a query.",
           "query contains individual seqs: on", _NHMMER),
    Option("--dna", "dna", FLAG, "The queries are DNA.", "input query is asserted as: DNA", _NHMMER),
    Option("--rna", "rna", FLAG, "The queries are RNA.", "input query is asserted as: RNA", _NHMMER),
    *BUILDING,
    *(Option(f"--{flag}", flag, FLAG, "As in hmmbuild.", f"{scheme.replace('_', ' ')}: {value or 'none'}", _JACK)
      for scheme, values in SCHEMES.items() for flag, value in values.items()),
    Option("--cpu", "cpu", click.IntRange(0), "Threads.  [HMMER_NCPU, or 2]", "number of worker threads: {}"),
)
# These do nothing in HMMER either, tune its FM index, or name what is so anyway.
ACCEPTED: dict[tuple[str, ...], dict[str, Any]] = {
    _SEARCHES: {"--tformat": options.choice(*_FORMATS)},
    ("hmmscan", "nhmmscan", *_QUERIES): {"--qformat": options.choice(*_FORMATS)},
    ("nhmmscan",): {"-Z": float},
    _JACK: {"--hand": FLAG},
    _DNA: dict.fromkeys(("--domE", "--domT", "--incdomE", "--incdomT", "--domZ"), float),
    _NHMMER: {
        "--singlemx": FLAG, "--mx": options.choice("dna1"), "--seed_max_depth": int, "--seed_sc_thresh": float,
        "--seed_sc_density": float, "--seed_drop_max_len": int, "--seed_drop_lim": float, "--seed_req_pos": int,
        "--seed_consens_match": int, "--seed_ssv_length": int,
    },
}
# fmt: on

# The keys of which a command line may have only one.
EXCLUSIVE = (
    *(
        (f"{stage}{what}evalue", f"{stage}{what}score", *CUTOFFS)
        for stage in ("", "include_")
        for what in ("", "domain_")
    ),
    *(("max", key) for key in ("msv_p", "viterbi_p", "forward_p", "nobias")),
    *((scheme, *flags) for scheme, flags in SCHEMES.items()),
    ("width", "notextw"),
    ("watson", "crick"),
    ("longest_hit", "length_tail"),
    ("dna", "rna"),
)
