"""`hmmtail nhmmscan`."""

from hmmtail.cli.hmmer_programs import program

command = program(
    "nhmmscan", "Search the nucleotide library PROFILES with each of SEQUENCES, as HMMER's nhmmscan does."
)
