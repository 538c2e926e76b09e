"""The command line, on files as people keep them."""

import bz2
import gzip
import io
import json
import lzma
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from Bio import SearchIO
from click.testing import CliRunner
from xopen import xopen

import hmmtail as ht
from hmmtail import hmmer
from hmmtail.cli import COMMANDS, main
from hmmtail.demo import demo_profile
from support import data
from support.commands import PROFILE, RECORDS, fasta, refusal, run, table
from support.exact import counter


def genbank():
    def origin(text):
        return "".join(f"{i + 1:>9} {text[i : i + 10].lower()}\n" for i in range(0, len(text), 10))

    return "".join(f"LOCUS       {n} {len(t)} aa\nDEFINITION  .\nORIGIN\n{origin(t)}//\n" for n, t in RECORDS).encode()


def zstandard(content):
    packed = io.BytesIO()
    with xopen(packed, "wb", format="zst", threads=0) as file:
        file.write(content)
    return packed.getvalue()


SAME_TARGETS = {
    "gzip": gzip.compress(fasta()),
    "bzip2": bz2.compress(fasta()),
    "xz": lzma.compress(fasta()),
    "Zstandard": zstandard(fasta()),
    "pzstd": b"".join(
        b"\x50\x2a\x4d\x18\4\0\0\0" + len(frame).to_bytes(4, "little") + frame
        for frame in map(zstandard, (fasta()[:500], fasta()[500:]))
    ),
    "CRLF and a byte-order mark": b"\xef\xbb\xbf" + fasta().replace(b"\n", b"\r\n"),
    "CR": fasta().replace(b"\n", b"\r"),
    "a title and blank lines": b"My proteins\n\n" + fasta().replace(b"\n>", b"\n\n>").rstrip(),
    "lower case and a stop": fasta(lambda text: text.lower() + "*"),
    "gaps, digits and spaces": fasta(lambda text: f"1 -{text[:30]}..\n31 {text[30:]}"),
    "FASTQ": "".join(f"@{name}\n{text}\n+\n{'I' * len(text)}\n" for name, text in RECORDS).encode(),
    "GenBank": genbank(),
}
SAME_MODELS = {
    "gzip": gzip.compress(PROFILE),
    "CRLF and a byte-order mark": b"\xef\xbb\xbf" + PROFILE.replace(b"\n", b"\r\n"),
    "comments, as in Dfam": b"# A library\n#\n# > of one\n" + PROFILE,
    "empty optional lines": PROFILE.replace(b"LENG", b"ACC\nDESC  \n\nLENG"),
    "one STATS line of three": PROFILE.replace(b"LENG", b"STATS LOCAL MSV -9.4 0.7\nLENG"),
}


@pytest.mark.parametrize(
    ("name", "content"),
    [pytest.param("t.fa", content, id=label) for label, content in SAME_TARGETS.items()]
    + [pytest.param("m.hmm", content, id=f"model: {label}") for label, content in SAME_MODELS.items()],
)
def test_untidy_files_give_the_same_rows(name, content):
    def rows(text):
        return [{**row, "description": ""} for row in table(text)]

    expected = rows(run("scan m.hmm t.fa"))
    assert len(expected) == len(RECORDS)
    assert rows(run("scan m.hmm t.fa".replace(name, "-"), content)) == expected
    Path(name).write_bytes(content)
    assert rows(run("scan m.hmm t.fa")) == expected


def test_every_format_of_a_library_gives_the_same_profiles():
    folder, text = data.DATA / "hmms", list(ht.load_all(data.RRE_FAMILIES))
    Path("pressed.hmm.h3m").write_bytes((folder / "db/RREFam.hmm.h3m").read_bytes())
    Path("mixed.hmm").write_bytes((folder / "txt2/RREFam.hmm2").read_bytes() + data.RRE_FAMILIES.read_bytes())
    others = [*ht.load_all("pressed.hmm"), *ht.load_all("mixed.hmm")]
    assert [model.name for model in others] == [model.name for model in text] * 3
    for one, other in zip(text * 3, others, strict=True):
        hit = one.hmm.consensus
        assert other.score(hit) == pytest.approx(one.score(hit), abs=0.5)  # HMMER2 rounds to thousandths of a bit


def test_a_folder_is_a_library():
    Path("library").mkdir()
    for name, content in {
        "b.hmm.gz": gzip.compress(PROFILE),
        "a": data.THIOESTERASE.read_bytes(),
        "README": b"Hi",
    }.items():
        Path("library", name).write_bytes(content)
    Path("library/a.h3m").write_bytes((data.DATA / "hmms/bin/Thioesterase.h3m").read_bytes())
    with pytest.warns(UserWarning, match="library: skipped 1 of its entries: README"):
        assert [model.name for model in ht.load_all("library")] == ["Thioesterase", "demo"]
    Path("library/README").unlink()
    assert run("scan library t.fa --name demo") == run("scan m.hmm t.fa")
    Path("library/c.hmm").write_bytes(PROFILE[:3000])
    assert "library/c.hmm: is cut short" in refusal("scan library t.fa --name demo")


def cut_pressed():
    return (data.DATA / "hmms/bin/PF02826.h3m").read_bytes()[:-300]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.fa", b"", "is empty"),
        ("t.fa", b">a\n>b\n", "holds no residues"),
        ("t.fa", gzip.compress(fasta(), mtime=0)[:-30], "cut short"),
        ("t.fa", zstandard(fasta() * 999)[:-9], "cut short"),
        ("t.fa", genbank()[:-10], "cut short"),
        ("t.fa", PROFILE, "is a HMMER profile"),
        ("t.fa", b"<html>404</html>", "HTML"),
        ("t.fa", b">odd\nMKV?LA\n", r"record odd: '\?' at position 4"),
        ("t.fa", b">dna\n" + b"GATTACAC" * 50, "holds DNA"),
        ("m.hmm", PROFILE + PROFILE[:3000], "cut short"),
        ("m.hmm", cut_pressed(), "pressed library that is cut short"),
        ("m.hmm", PROFILE.replace(b"LENG  60", b"LENG  999999999"), "LENG 999999999, but the lines for 60"),
        ("m.hmm", re.sub(rb"(\n      7 +)\S+", rb"\1oops", PROFILE), "other than a number"),
        ("m.hmm", b'{"alphabet": ', "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_and_leaves_outputs_as_they_were(name, content, cause):
    Path(name).write_bytes(content)
    Path("out.tsv").write_text("earlier results")
    assert re.match(f"hmmtail: {name}: .*{cause}", refusal("scan m.hmm t.fa -o out.tsv --tblout new.tbl"))
    assert Path("out.tsv").read_text() == "earlier results"
    assert {path.name for path in Path().iterdir()} == {"m.hmm", "t.fa", "coin.json", "out.tsv"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"background": {"H": 0.7, "T": 0.7}}, "background is no distribution"),
        (
            {"transitions": [{"from": "s", "to": "s"}, {"from": "s", "to": "s", "emit": {"H": 0}}]},
            "silent cycle: s -> s",
        ),
        ({"transitions": [{"from": "s", "to": "s", "emit": {"H": float("nan")}}]}, r"transitions\[0\].emit is NaN"),
        ({"transitions": [{"from": "s", "to": "s", "emit": {"E": 1}}]}, "'E', which is not in the alphabet"),
        ({"end": "t"}, "end is 't'"),
        ({"format": "hmmtail-model/2"}, "upgrade hmmtail"),
    ],
)
def test_a_bad_json_model_is_named(change, cause):
    Path("coin.json").write_text(json.dumps(json.loads(Path("coin.json").read_text()) | change))
    assert re.match(f"hmmtail: coin.json: .*{cause}", refusal("rate coin.json --threshold 5 --length 9"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("scan m.hmm missing.fa", "missing.fa: No such file"),
        ("scan t.fa m.hmm", "m.hmm: is a HMMER profile"),
        ("scan m.hmm t.fa -o t.fa", "t.fa is given twice"),
        ("score m.hmm t.fa -o m.hmm", "m.hmm is given twice"),
        ("scan m.hmm t.fa -o no/folder", "no/folder: No such file"),
        ("plot m.svg --length 9 -o m.svg", "m.svg is given twice"),
        ("scan m.hmm t.fa --tblout - --domains -", "only one output"),
        ("scan m.hmm t.fa --cut_ga --cut_tc", "only one of"),
        ("score m.hmm t.fa --temperature 2", "--temperature goes with"),
        ("rate m.hmm --threshold 5 --length 9 --foreground m.hmm", "--foreground goes with"),
        ("scan m.hmm t.fa -E 0", "evalue must be positive"),
        ("scan m.hmm t.fa --cut_ga --mode glocal", "local multihit forward scores"),
        ("score m.hmm t.fa --kind free --temperature -1", "temperature must be positive"),
        ("threshold m.hmm --length 50", "either rate or log10_rate"),
        ("rate m.hmm --threshold 5 --length 1e12", "above the limit"),
        ("plot m.hmm --length 50 -o picture.bmp", "png, svg, pdf"),
    ],
)
def test_bad_commands_get_one_line(command, cause):
    assert cause in refusal(command)


def test_biopython_reads_hmmers_tables_and_they_agree_with_ours():
    rows = table(
        run("scan m.hmm t.fa --tblout h.tbl --domtblout d.tbl --domains d.tsv --alignments a.txt --cpu 1 --max")
    )
    (hits,), (domains,) = SearchIO.parse("h.tbl", "hmmer3-tab"), SearchIO.parse("d.tbl", "hmmsearch3-domtab")
    assert [hit.id for hit in hits] == [row["target"] for row in rows]
    for row, hit, located in zip(rows, hits, domains, strict=True):
        best = max(located, key=lambda hsp: hsp.bitscore)
        assert hit.bitscore == pytest.approx(float(row["score"]) - hit.bias, abs=0.3)
        assert hit.evalue == pytest.approx(float(row["evalue"]), rel=0.06, abs=0)
        assert (best.hit_start + 1, best.hit_end, located.seq_len) == tuple(
            int(row[c]) for c in ("start", "end", "length")
        )
    count = sum(len(hit) for hit in domains)
    assert len(table(Path("d.tsv").read_text())) == Path("a.txt").read_text().count(">> demo") == count


@pytest.mark.parametrize(
    ("option", "chosen", "count"),
    [("--domT 50", {"domain_score": 50}, 1), ("--domE 1e-15", {"domain_evalue": 1e-15}, 1), ("", {}, 2)],
)
def test_python_chooses_the_domains_that_the_command_does(option, chosen, count):
    """A whole domain scores over 100 bits, and the piece after it about 30."""
    whole = demo_profile().hmm.consensus.upper()
    Path("t.fa").write_text(f">t\n{whole}GSGSGS{whole[10:28]}\n")
    (result,) = hmmer.results_of(ht.scan("m.hmm", "t.fa"), **chosen)
    rows = table(run(f"scan m.hmm t.fa --domains - {option}"))
    assert [int(row["end"]) for row in rows] == [each.end for each, _ in result.matches[0].domains]
    assert [int(row["end"]) for row in rows] == pytest.approx([60, 84][:count], abs=2)


def test_names_stay_text():
    names = ["=HYPERLINK(1)", '"quoted', "#first\x1b[2J x\ty"]
    Path("t.fa").write_bytes(fasta(records=[(name, demo_profile().hmm.consensus) for name in names]))
    rows = table(run("scan m.hmm t.fa --tblout h.tbl"))
    assert [(row["target"], row["description"]) for row in rows] == [
        ("'=HYPERLINK(1)", ""),
        ('"quoted', ""),
        ("#first [2J", "x y"),
    ]
    assert len(SearchIO.read("h.tbl", "hmmer3-tab")) == 3


def test_rate_and_threshold_print_what_python_returns():
    estimate = ht.false_negative_rate(counter(), 20, 60, seed=3)
    printed = json.loads(run("rate coin.json --threshold 20 --length 60 --rate fnr --seed 3 --json"))
    assert (printed["log10"], printed["log10_high"], printed["converged"]) == (
        estimate.log10,
        estimate.log10_high,
        True,
    )
    assert [row["value"] for row in table(run("rate coin.json --threshold 10 --threshold 11 --length 10"))] == [
        "0.000977",
        "0",
    ]
    assert json.loads(run("threshold coin.json --rate 0.011 --length 10 --json"))["score"] == pytest.approx(9)


def test_a_background_file_is_fitted():
    Path("noise.txt").write_text("HTTT\n" * 5000)
    printed = json.loads(run("rate coin.json --threshold 6 --length 6 --background noise.txt --order 0 --json"))
    assert printed["log10"] == pytest.approx(6 * np.log10(0.25), abs=1e-3)


def test_a_saved_calibration_goes_with_its_model():
    (row,) = table(run("calibrate m.hmm --length 64 --down-to -5 -o m.json"))
    assert float(row["p=0.0001"]) == pytest.approx(ht.threshold(ht.load("m.hmm"), 1e-4, 64).score, abs=0.5)
    assert run("scan m.hmm t.fa --calibration m.json") == run("scan m.hmm t.fa")
    assert "m.json: holds no calibration" in refusal("scan m.hmm t.fa --calibration m.json --mode glocal")


@pytest.mark.parametrize("what", ["rates", "roc", "temperature", "calibration", "scores"])
def test_plots_show_the_models_name_as_text(what):
    Path("odd.json").write_text(Path("coin.json").read_text().replace("counter", r"$\\frac$\u001b<"))
    Path("flips.txt").write_text("HTHHTHHH\nHTT\n")
    own = {"scores": "flips.txt", "temperature": "--length 70 --points 6", "calibration": "--length 70 --down-to -8"}
    run(f"plot odd.json --what {what} -o p.svg {own.get(what, '--length 70 --down-to -8 --points 6')}")
    assert ElementTree.parse("p.svg") and r"$\frac$\x1b&lt;" in Path("p.svg").read_text()


def test_saved_models_open_unchanged():
    sample = Path(__file__).parents[1] / "data/model-1.json"
    ht.load(sample).save("again.json")
    assert json.loads(Path("again.json").read_text()) == json.loads(sample.read_text())
    assert ht.load(sample).score("ab", kind="max") == pytest.approx(0.5 + 1 - 1 + 2 + 0.25)
    ht.load("m.hmm").save("again.hmm")
    assert ht.load("again.hmm").fingerprint == ht.load("m.hmm").fingerprint


def in_a_process(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_help_lists_every_command_without_numpy():
    result = in_a_process("import sys; sys.modules['numpy'] = None; from hmmtail.cli import main; main(['--help'])")
    assert result.returncode == 0 and all(name in result.stdout for name in COMMANDS)


def test_a_scan_without_side_files_starts_without_pyhmmer():
    assert in_a_process("from hmmtail.cli import main; main(['demo', '--save', '.'])").returncode == 0
    arguments = ["scan", "demo.hmm", "demo.fa", "-E", "1e-9"]
    result = in_a_process(f"import sys; sys.modules['pyhmmer'] = None; from hmmtail.cli import main; main({arguments})")
    assert result.returncode == 0 and "seq0842" in result.stdout


def test_a_missing_extra_is_named():
    arguments = ["plot", "m.hmm", "--length", "9", "-o", "p.png"]
    result = in_a_process(
        f"import sys; sys.modules['matplotlib'] = None; from hmmtail.cli import main; main({arguments})"
    )
    assert result.stderr.count("\n") == 1 and "plot extra" in result.stderr


def test_a_closed_pipe_ends_quietly():
    Path("many.txt").write_text("HTH\n" * 50_000)
    command = f"{sys.executable} -m hmmtail scan coin.json many.txt --all | head -1"
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (result.stdout[:12], result.stderr) == ("model\ttarget", "")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("scan -T 20", "no filter"),
        ("scan --all", "no filter"),
        ("scan --cut_ga --max", "no filter"),
        ("scan -E 0.01", "no filter but a sampled lowest score"),
        ("annotate --max", "no filter but a sampled lowest score"),
        ("scan --cut_ga", "no filter but HMMER's, as part of the cut-off"),
        ("scan --fast", "filtered, which may lose a weak hit (--max does not)"),
        ("annotate", "filtered, which may lose a weak hit (--max does not)"),
    ],
)
def test_the_summary_says_what_may_have_been_dropped(options, said):
    ht.build(ht.align(demo_profile(), "t.fa"), ga=20).save("ga.hmm")
    assert CliRunner().invoke(main, f"{options} ga.hmm t.fa").stderr.endswith(f"null; {said}\n")


def test_the_demo_finds_what_it_planted():
    output = run("demo")
    assert output.count("member at") >= 6 and "95% interval" in output


def test_every_public_name_exists():
    assert all(getattr(ht, name).__name__ == name for name in ht.__all__)
