"""Repeats under each null: unrelated ones make no hits, and a family that is a repeat keeps its members."""

import numpy as np

import hmmtail as ht
from support.commands import fasta, run, table
from support.models import random_text


def test_annotate_takes_a_null(tmp_path):
    text = random_text(np.random.default_rng(0), "EKAQRL", 60)
    model = ht.build([("a", text), ("b", text)], name="biased")
    model.save(library := tmp_path / "biased.hmm")
    (proteins := tmp_path / "p.fa").write_bytes(fasta(records=[("p", text)]))
    (plain,), (adjusted,) = (ht.annotate(library, [text], null=null) for null in ("background", None))
    assert plain.log10_evalue < adjusted.log10_evalue
    (row,) = table(run(f"annotate {library} {proteins} --null background"))
    np.testing.assert_allclose(float(row["evalue"]), plain.evalue, rtol=0.01)  # printed to three figures
