"""`hmmtail phmmer`."""

from hmmtail.cli.hmmer_programs import program

command = program("phmmer", "Search SEQUENCES with each protein of QUERIES, as HMMER's phmmer does.")
