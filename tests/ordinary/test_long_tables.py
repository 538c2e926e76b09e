"""Tables of many blocks, whose plain stretches are read a column at a time."""

import numpy as np
import pandas as pd
import pytest

import hmmtail as ht
from hmmtail.io.headers import Layout
from hmmtail.io.numbers import read_numbers

ROWS, LATE = 9000, 7000


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    times = pd.date_range("2026-03-01", periods=ROWS, freq="min").astype(str)
    values = {name: rng.normal(size=ROWS).round(5) for name in "xy"}
    return pd.DataFrame({"id": np.repeat(list("abacb") * 2, ROWS // 10), "time": times, **values})


@pytest.mark.parametrize("style", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}, {"quoting": 2}], ids=str)
def test_values_times_and_lines_are_the_frames(tmp_path, frame, style):
    frame.loc[LATE, "x"] = np.nan
    frame.to_csv(path := tmp_path / "long.csv", index=False, **style)
    table = read_numbers(path, Layout())
    assert list(table.sequences) == list("abc")
    for name, own in frame.groupby("id"):
        np.testing.assert_array_equal(table.sequences[name], own[["x", "y"]])
        assert table.times[name].tolist() == own["time"].tolist()
        assert table.lines[name].tolist() == (own.index + 2).tolist()


def test_a_header_of_numbers_is_skipped_where_files_were_joined(tmp_path, frame):
    text = pd.DataFrame(frame[["x", "y"]].to_numpy()).to_csv()
    (path := tmp_path / "long.csv").write_text(text + text)
    np.testing.assert_array_equal(read_numbers(path, Layout()).sequences["1"], np.tile(frame[["x", "y"]], (2, 1)))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Total,2026-04-01,1.5,2.5", "is a row of 'Total'"),
        ("a,soon,1.5,2.5", "is a row of 'soon'"),
        (",2026-04-01,1.5,2.5", "does not name its sequence"),
        ("a,2026-04-01,1.5,2.5,3.5", "has 5 cells"),
        ("a,2026-04-01,1.5,high", "which is not a number"),
        ("a,2026-04-01,1.5,2_5", "which is not a number"),
    ],
)
def test_a_late_fault_is_named_with_its_line(tmp_path, frame, line, cause):
    lines = frame.to_csv(index=False).splitlines()
    lines[LATE - 1] = line
    (path := tmp_path / "long.csv").write_text("\n".join(lines))
    with pytest.raises(ht.InputError, match=f"line {LATE}.*{cause}"):
        read_numbers(path, Layout())
