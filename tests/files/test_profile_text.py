"""The text of a HMMER library, beside pyhmmer's reading of the clean file."""

import re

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
