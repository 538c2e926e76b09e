"""`hmmtail jackhmmer`."""

from hmmtail.cli.hmmer_programs import program

command = program(
    "jackhmmer", "Search SEQUENCES again and again for each protein of QUERIES, as HMMER's jackhmmer does."
)
