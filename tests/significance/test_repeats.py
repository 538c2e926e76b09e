"""Repeats under each null: unrelated ones make no hits, and a family that is a repeat keeps its members."""

import numpy as np

import hmmtail as ht
from hmmtail.demo import demo_profile
from support.commands import fasta, run, table


def test_annotate_takes_a_null(tmp_path):
    model = demo_profile()
    model.save(library := tmp_path / "demo.hmm")
    (proteins := tmp_path / "p.fa").write_bytes(fasta(records=[("p", text := model.hmm.consensus.upper())]))
    (plain,), (adjusted,) = (ht.annotate(model, [text], null=null) for null in ("background", None))
    assert plain.log10_evalue < adjusted.log10_evalue
    (row,) = table(run(f"annotate {library} {proteins} --null background"))
    np.testing.assert_allclose(float(row["evalue"]), plain.evalue, rtol=0.01)  # printed to three figures
