"""No option is ignored."""

from pathlib import Path

import pytest

from support import data
from support.commands import refusal, run, table


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("scan m.hmm t.fa -E 1 -T 5", "only one of -E/--evalue and -T/--score"),
        ("scan m.hmm t.fa -T 5 --cut_ga", "only one of"),
        ("scan m.hmm t.fa --domains d --domE 1 --cut_ga", "only one of --cut_ga and --domE"),
        ("scan m.hmm t.fa --domains d --domE 1 --domT 5", "only one of --domE and --domT"),
        ("scan m.hmm t.fa --domE 1", "--domE does not apply"),
        ("scan m.hmm t.fa --cpu 1 --threads 2", "only one of --threads and --cpu"),
        ("scan m.hmm t.fa --noali --alignments a", "only one of"),
        ("scan m.hmm t.fa -E 1 --evalue=2", "-E/--evalue can be given only once"),
        ("scan m.hmm t.fa --fast --max", "--fast/--max can be given only once"),
        ("score m.hmm t.fa --multihit --mode global", "--multihit does not apply"),
        ("plot m.hmm --length 9 --what calibration --points 5 -o p.png", "--points does not apply"),
        ("plot m.hmm t.fa --what roc --length 9 -o p.png", "SEQUENCES does not apply"),
        ("scan m.hmm t.fa -o a -o b", "only once"),
        ("score m.hmm t.fa --name a --name b", "--name can be given only once"),
        ("scan m.hmm t.fa --name demo --name other", "no model called 'other'"),
    ],
)
def test_options_that_cannot_both_hold_are_refused(command, cause):
    assert cause in refusal(command)


def test_each_name_is_searched():
    Path("m.hmm").write_bytes(data.RRE_FAMILIES.read_bytes() + Path("m.hmm").read_bytes())
    rows = table(run("scan m.hmm t.fa --name demo --name PqqD_RRE --all --null background"))
    assert {row["model"] for row in rows} == {"demo", "PqqD_RRE"}
