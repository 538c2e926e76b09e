"""`hmmtail hmmsearch`."""

from hmmtail.cli.hmmer_programs import program

command = program("hmmsearch", "Search SEQUENCES with each of PROFILES, as HMMER's hmmsearch does.")
