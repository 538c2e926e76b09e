"""The text of a HMMER library, beside pyhmmer's reading of the clean file."""

import io
import re
import struct

import numpy as np
import pyhmmer
import pytest

import hmmtail as ht
from support import data

LIBRARY = data.RRE_FAMILIES.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "# Release 1\n#\n" + LIBRARY.replace("//\n", "//\n# see http://example.org\n\n") + "# end",
        re.sub(r"\n( +7 )", r"\n  # node seven\n\n\1", LIBRARY),
        LIBRARY.replace("\nLENG ", "\nDESC  // not the end\nLENG ").rstrip(),
        LIBRARY.replace("//\nHMMER", "//\n\ufeffHMMER").replace("\n", " \r\n\t"),
    ],
    ids=["comments between profiles", "comments between nodes", "slashes, and no last line end", "joined and indented"],
)
def test_comments_and_spacing_change_no_profile(text, tmp_path):
    (tmp_path / "m.hmm").write_bytes(text.encode())
    with pyhmmer.plan7.HMMFile(data.RRE_FAMILIES) as file:
        expected = [(hmm.name, ht.load(hmm).fingerprint) for hmm in file]
    assert [(model.name, model.fingerprint) for model in ht.load_all(tmp_path / "m.hmm")] == expected


@pytest.mark.parametrize("place", [r"\n +7 +", r"\n +7(?: +\S+){19} +", r"\n +7 .*\n +", r"\n +7 .*\n.*\n +\S+ +"])
@pytest.mark.parametrize("word", ["nan", "1,5", "é"])
def test_a_word_among_the_scores_is_refused(place, word, tmp_path):
    (tmp_path / "m.hmm").write_bytes(re.sub(rf"({place})\S+", rf"\g<1>{word}", LIBRARY, count=1).encode())
    with pytest.raises(ValueError, match="other than a number"):
        list(ht.load_all(tmp_path / "m.hmm"))


@pytest.mark.parametrize("path", sorted((data.DATA / "hmms/txt").glob("*.hmm")), ids=lambda path: path.stem)
def test_the_engine_reads_the_very_floats_and_header_that_hmmer_does(path):
    with pyhmmer.plan7.HMMFile(path) as file:
        pairs = list(zip(ht.load_all(path), file, strict=True))
    for model, hmm in pairs:
        record, expected = model.record, ht.load(hmm)
        assert record.source.startswith(b"HMMER3"), "it needed the careful reader"
        np.testing.assert_array_equal(record.moves, hmm.transition_probabilities)
        np.testing.assert_array_equal(model.emission_scores, expected.emission_scores)
        background = np.array(pyhmmer.plan7.Background(hmm.alphabet).residue_frequencies, float)
        odds = np.array(hmm.match_emissions, float)[1:] / background
        np.testing.assert_allclose(np.exp(model.emission_scores[:-1, : hmm.alphabet.K]), odds, rtol=1e-12)
        for each in record, expected.record:
            assert (each.name, each.accession, each.description) == (
                hmm.name,
                hmm.accession or "",
                hmm.description or "",
            )
            assert (each.reference, each.structure) == (hmm.reference or "", hmm.consensus_structure or "")
            assert each.statistics == list(hmm.evalue_parameters.as_vector())
        assert model.cutoffs.get("ga") == pytest.approx(hmm.cutoffs.gathering)
        assert model.hmm == hmm


@pytest.mark.parametrize("version", ["HMMER3/g", "HMMER3HMMER3/f", "HMMER4"])
def test_an_unknown_version_is_named(version, tmp_path):
    first, _, others = LIBRARY.partition("//\nHMMER3/f")
    (tmp_path / "m.hmm").write_text(f"{first}//\n{version}{others}")
    with pytest.raises(ValueError, match=f"has '{version} .* where a profile should start"):
        list(ht.load_all(tmp_path / "m.hmm"))


def pressed(version):
    """The first profile, and its record in a version of the binary format."""
    with pyhmmer.plan7.HMMFile(data.RRE_FAMILIES) as file:
        hmm = file.read()
    hmm.write(file := io.BytesIO(), binary=True)
    record = (
        dict(zip("abcdefx", b"\xb6\xb7\xb8\xb9\xb0\xba\xb3", strict=True))[version].to_bytes() + file.getvalue()[1:]
    )
    if version < "c":
        record = record.replace(
            (before := struct.pack("<if", hmm.nseq, hmm.nseq_effective)) + b"\xff" * 4, before
        )  # MAXL
    if version == "a":
        statistics = struct.pack("<6f", *hmm.evalue_parameters.as_vector())
        record = record.replace(statistics, statistics[:12])
    return hmm, record


@pytest.mark.parametrize("version", "abcdef")
def test_each_pressed_version_gives_the_profile(version, tmp_path):
    hmm, record = pressed(version)
    (tmp_path / "m.h3m").write_bytes(record + pressed("f")[1] + record)
    assert [model.fingerprint for model in ht.load_all(tmp_path / "m.h3m")] == [ht.load(hmm).fingerprint] * 3


@pytest.mark.parametrize("version", "bf")
@pytest.mark.parametrize("damage", ["version", "name", "consensus", "zero", "end"])
def test_a_damaged_pressed_record_is_refused(version, damage, tmp_path):
    hmm, record = pressed(version)
    if damage in ("name", "consensus"):
        text = getattr(hmm, damage).encode()
        damaged = record.replace(text + b"\0", text + b"x", 1)
    elif damage == "zero":
        damaged = record.replace(text := hmm.consensus.encode(), b"\0" + text[1:])
    else:
        damaged = pressed("x")[1] if damage == "version" else record[:-3]
    (tmp_path / "m.h3m").write_bytes(record + damaged)
    with pytest.raises(ValueError, match="cut short or damaged"):
        list(ht.load_all(tmp_path / "m.h3m"))
