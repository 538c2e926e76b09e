"""The rules of annotation that need no search: overlaps, tables of thresholds, and the names of proteomes."""

import math
from pathlib import Path

import numpy as np
import pytest

from hmmtail import InputError
from hmmtail.annotation.overlaps import Place, kept, matched_bits, share_matches, within_clan
from hmmtail.annotation.sources import proteomes
from hmmtail.io.clans import read_clans
from hmmtail.io.cutoffs import read_cutoffs

FREE = -math.inf


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def place(start, row, name="a", accession=""):
    return Place(start, start + len(row.replace("-", "")) - 1, matched_bits(row), (name, accession))


def test_overlaps_are_those_of_the_sets_of_matched_residues():
    rng, places, chosen = np.random.default_rng(0), [], {}
    for number in range(300):
        row = "A" * rng.integers(1, 90) + "-" * 5 + "a" * rng.choice([0, 300]) + "A" * rng.integers(1, 90)
        places.append(place(start := int(rng.integers(1, 5000)), row))
        own = {start + i for i, letter in enumerate(row.replace("-", "")) if letter == "A"}
        if all(2 * len(own & other) <= min(len(own), len(other)) for other in chosen.values()):
            chosen[number] = own
    assert kept(places, share_matches) == list(chosen) and 20 < len(chosen) < 280


def test_one_residue_within_a_clan_removes_a_domain_unless_the_two_nest():
    families = "ID a|AC PF00001.2|NE b|NE PF00005;|CL CL1", "ID b|CL CL1", "ID c|CL CL1", "ID d", "AC PF00005|CL CL1"
    Path("dat").write_text("".join(f"# STOCKHOLM 1.0|{each}\n//\n".replace("|", "\n#=GF ") for each in families))
    rule, a = within_clan(read_clans("dat")), place(1, "A" * 100)
    for other, stays in (
        (place(100, "A" * 50, "c"), False),
        (place(101, "A" * 50, "c"), True),
        (place(20, "A" * 50, "b"), True),
        (place(20, "A" * 50, "e", "PF00005.7"), True),
        (place(20, "A" * 50, "d"), True),
    ):
        assert kept([a, other], rule) == kept([other, a], rule) == [0, 1][: 1 + stays]
    assert kept([place(1, "AAA", "d"), place(2, "AAA", "d")], rule) == [0, 1]


@pytest.mark.parametrize(
    "text",
    [
        "k1\t190.5\nk2\t20\n",
        "# mine\n\nk1   190.5\nk2 20",
        "\ufeffMy thresholds\r\nname;bits\r\nk1;190,5\r\n;\r\nk2;20\r\n",
        '"k1","190.5","a, b"\n"k2",20,\n',
        "threshold,name\n190.5,k1\n20,k2\n",
        "\tMine\t\t\n\tk1\t\t190.5\n\tk2\t\t20\n",
        ",threshold,name\n0,190.5,k1\n1,20,k2\n",
        "name\tlength\tthreshold\tsd\nk1\t300\t190.5\t2\nk2\t50\t20\t1\n",
    ],
)
def test_any_table_of_names_and_numbers(text):
    Path("table").write_bytes(text.encode())
    assert read_cutoffs("table") == {"k1": (190.5, FREE), "k2": (20, FREE)}


@pytest.mark.parametrize("header", ["knum\tthreshold\tscore_type\tprofile_type\tF-measure\tdefinition\n", ""])
def test_kofams_kinds(header):
    rows = "K0\t-\t-\t-\t-\tx\nK1\t357.9\tdomain\tall\t0.2\tan enzyme; [EC:1.1.1.1]\nK2\t44\tfull\ttrim\t0.4\ty\n"
    Path("ko_list").write_text(header + rows)
    assert read_cutoffs("ko_list") == {"K0": None, "K1": (FREE, 357.9), "K2": (44, FREE)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("k1\t0\t12.5\t300\n", "several numbers"),
        ("k1\t1\nk1\t2\n", "line 2: gives k1 a second"),
        ("k1\t1\nk2\thigh\n", "line 2: 'high' is not"),
        ("k1\t#DIV/0!\nk2\t2\n", "line 1: '#DIV/0!' is not"),
        ("name,bits\nk1,high\nk2,2\n", "line 2: 'high' is not"),
        ("k1;1.200\nk2;2,5\n", "may mark thousands"),
        ("k1\t1\n\t2\n", "line 2: has no name"),
        ("k1\t1,234\n", "decimals or thousands"),
        (">a\nMKV\n", "is a FASTA file"),
        ("", "has no threshold"),
    ],
)
def test_a_bad_table_is_refused(text, cause):
    Path("table").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_cutoffs("table")


def test_every_proteome_has_a_name_of_its_own():
    names = {
        "all/GCF_01.2_ASM_protein.faa.gz": "GCF_01.2_ASM_protein",
        "all/bin.1.faa": "bin.1",
        "all/bin.2": "bin.2",
        "all/twin.fa": "twin.fa",
        "all/twin.faa": "twin.faa",
        "x/protein.faa": "x/protein",
        "y/protein.faa": "y/protein",
    }
    for path in map(Path, names):
        path.parent.mkdir(exist_ok=True)
        path.write_text(">a\nMKV\n")
    Path("all/README").write_text("These are my proteomes.\n")
    with pytest.warns(UserWarning, match="skipped 1 of its entries: README"):
        assert {str(each.proteins): each.source for each in proteomes(["all", "x", "y/protein.faa"])} == names
    for paths, cause in (["x", "x/protein.faa"], "given twice"), (["x", "z.faa"], "z.faa: No such file"):
        with pytest.raises(InputError, match=cause):
            proteomes(paths)
