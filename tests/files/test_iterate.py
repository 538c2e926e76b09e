"""Growing a family, on a chain of relatives whose far end the query cannot see."""

from pathlib import Path

import numpy as np
import pyhmmer
import pytest

import hmmtail as ht
from hmmtail.family.widening import next_profile
from support import data
from support.commands import fasta, refusal, run, table

AMINO = np.array(list("ACDEFGHIKLMNPQRSTVWY"))


@pytest.fixture(autouse=True)
def chain(folder):
    """Each relative has new residues in a third of the positions, so that the third shares none with the query."""
    rng = np.random.default_rng(0)
    texts = [rng.choice(AMINO, 90)]
    for third in range(3):
        texts.append(np.where(np.arange(90) % 3 == third, rng.choice(AMINO, 90), texts[-1]))
    records = [(f"relative{i}", "".join(text)) for i, text in enumerate(texts)]
    noise = [(f"noise{i}", "".join(rng.choice(AMINO, 90))) for i in range(200)]
    Path("q.fa").write_bytes(fasta(records=records[:1]))
    Path("db.fa").write_bytes(fasta(records=noise + records[1:]))


def test_later_rounds_reach_what_jackhmmer_reaches():
    (family,) = ht.iterate("q.fa", "db.fa")
    query, database = (pyhmmer.easel.SequenceFile(path, digital=True).read_block() for path in ("q.fa", "db.fa"))
    (theirs,) = pyhmmer.hmmer.jackhmmer(query, database, cpus=1)
    assert (
        {hit.target for hit in family.hits}
        == {hit.name for hit in theirs.hits.included}
        == {"relative1", "relative2", "relative3"}
    )
    assert family.converged and "relative3" not in family.rounds[0].gained and family.rounds[-1].gained == ()
    assert sum(len(each.gained) for each in family.rounds) == 3
    assert (family.alignment.names[0], len(family.alignment), family.profile.nodes) == ("relative0", 4, 90)


def test_the_saved_profile_repeats_the_last_round_and_the_database_may_be_a_pipe():
    rows = table(run("iterate q.fa - --rounds 2 --profile last.hmm -A last.sto", Path("db.fa").read_bytes()))
    again = table(run("score last.hmm db.fa"))
    assert {row["model"] for row in rows} == {"relative0"}
    for row in rows:
        (score,) = (other["score"] for other in again if other["target"] == row["target"])
        assert float(score) == pytest.approx(float(row["score"]), abs=0.01)
    assert ht.build("last.sto").hmm.nseq == len(rows) + 1
    assert len(table(run("iterate last.sto db.fa --rounds 1"))) == 3


def test_bad_input_gets_one_line():
    Path("dna.fa").write_text(">gene\n" + "GATTACAC" * 30)
    Path("empty.fa").write_text(">nothing\n")
    assert "db.fa: holds protein" in refusal("iterate dna.fa db.fa")
    assert "empty.fa: record nothing is empty" in refusal("iterate empty.fa db.fa")
    assert "rounds must be at least 1" in refusal("iterate q.fa db.fa --rounds 0")


def test_a_later_rounds_profile_expects_more_gaps_and_still_suits_hmmer():
    query = "MKDQIIINLDQVLKKKNMTSKELAGRIGITEANLSILKTGKAKGIRFNTLAAICKELDCQPGDILEYINND"
    (family,) = ht.iterate([query], data.PROTEOME, rounds=3)
    later, plain = next_profile(family.alignment, family.profile), ht.build(family.alignment, hand=True)
    gapped = query[:17] + "PGSDNG" + query[17:42] + query[48:]
    assert later.score(gapped) - later.score(query) > plain.score(gapped) - plain.score(query) + 3
    later.hmm.validate()
    # Its STATS lines are the builder's, which fits the top 4% of noise of length 100 from only 200 draws.
    noise = list(plain.background.draw(20_000, 100, 1, 1))
    assert np.quantile(later.score(noise), 0.96) == pytest.approx(np.quantile(plain.score(noise), 0.96), abs=0.5)
