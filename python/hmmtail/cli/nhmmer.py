"""`hmmtail nhmmer`."""

from hmmtail.cli.hmmer_programs import program

command = program(
    "nhmmer", "Search both strands of SEQUENCES with each of the nucleotide PROFILES, as HMMER's nhmmer does."
)
