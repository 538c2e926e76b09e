"""`hmmtail hmmscan`."""

from hmmtail.cli.hmmer_programs import program

command = program("hmmscan", "Search the library PROFILES with each of SEQUENCES, as HMMER's hmmscan does.")
