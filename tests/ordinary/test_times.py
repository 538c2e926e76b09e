"""Names and times of recordings: in dicts, frames and files, and in what comes back."""

import numpy as np
import pandas as pd
import pytest

import hmmtail as ht
from hmmtail.io.headers import Layout
from hmmtail.io.numbers import read_numbers
from support.commands import run, table

MODEL = ht.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], ht.Gaussian([0, 9], [1, 1]), states=["low", "high"])
HOURS = pd.date_range("2026-03-01", periods=6, freq="h")
FRAME = pd.DataFrame({"id": list("ababab"), "time": HOURS, "x": [0.1, 9, 0.3, 8, 9.5, 0]})
TRACES = {"a": [0.1, 0.3, 9.5], "b": [9.0, 8, 0]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("m.json")
    return tmp_path


@pytest.mark.parametrize(
    "data",
    [
        TRACES,
        pd.Series(TRACES),
        FRAME,
        FRAME.set_index("time"),
        FRAME.set_index("id"),
        FRAME.set_index(["id", "time"]),
        FRAME.set_index(["id", "time"]).x,
        FRAME.assign(id=[1, 2] * 3, time=range(6)),
        dict(list(FRAME.groupby("id"))),
    ],
)
def test_dicts_and_frames_are_read_as_their_sequences(data):
    plain = [np.array(trace) for trace in TRACES.values()]
    assert MODEL.log_likelihood(data) == pytest.approx(MODEL.log_likelihood(plain))
    assert ht.fit(1, data).model.emissions.describe() == ht.fit(1, plain).model.emissions.describe()


def test_a_frames_names_reach_its_p_values_unless_they_only_count_the_rows():
    for data in FRAME, FRAME.set_index(["id", "time"]).x:
        assert ht.pvalues(MODEL, data).target.tolist() == ["a", "b"]
    assert MODEL.log_likelihood(FRAME.assign(id=range(6))) == MODEL.log_likelihood(FRAME.x)


def test_labels_follow_a_frames_rows_and_a_dicts_keys():
    for data, labels in (FRAME, FRAME.x > 5), (TRACES, {"b": [1, 1, 0], "a": [0, 0, 1]}):
        assert ht.fit(2, data, labels=labels).model.emissions.means.ravel() == pytest.approx([0.4 / 3, 26.5 / 3])
    events = FRAME.assign(x=["on", "off", "on", "on", "off", "on"])
    assert ht.fit(1, events, emissions="words").model.encode(events)[0].lengths.tolist() == [3, 3]


def test_segments_have_the_same_times_in_python_and_on_the_command_line():
    found = ht.to_pandas(MODEL.segments(FRAME))
    assert found.iloc[0].tolist() == ["a", 0, 2, "low", HOURS[0], HOURS[2]]
    FRAME.to_csv("data.csv", index=False)
    assert table(run("decode m.json data.csv")) == found.assign(start=found.start + 1).map(str).to_dict("records")
    assert [row["time"] for row in table(run("decode m.json data.csv --posteriors"))[:3]] == list(map(str, HOURS[::2]))
    assert list(ht.to_pandas(MODEL.segments(TRACES))) == ["target", "start", "end", "state"]


def test_windows_and_pictures_have_the_times_of_an_index(folder):
    series = FRAME.set_index("time").x.rename_axis(None)
    windows = ht.anomaly_windows(MODEL, series, window=4)
    assert ht.to_pandas(windows)[["start_time", "end_time"]].iloc[-1].tolist() == [HOURS[2], HOURS[5]]
    series.to_csv("data.csv")
    last = table(run("score m.json data.csv --anomaly --window 4"))[-1]
    assert (last["start_time"], last["end_time"]) == (str(HOURS[2]), str(HOURS[5]))
    for figure in ht.plot.anomalies(MODEL, series, windows), ht.plot.posteriors(MODEL, series):
        top, bottom = figure.axes
        assert top.lines[0].get_ydata()[::2].tolist() == series.tolist()
        assert bottom.get_xticklabels()[-1].get_text() == "2026-03-01\n05:00"


def test_no_legend_covers_a_panel():
    model = ht.HMM([1], [[1]], ht.Gaussian([[0, 0]], [[1, 1]]), columns=["_a", "b"])
    values = model.sample(40)
    figure = ht.plot.anomalies(model, values, ht.anomaly_windows(model, values, window=4), "p.png")
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["_a", "b"]
    for axes in figure.axes:
        assert axes.get_legend().get_window_extent().y0 >= axes.get_window_extent().y1 - 1


def read(folder, text):
    (folder / "table").write_text(text)
    return read_numbers(folder / "table", Layout())


@pytest.mark.parametrize("units", ["s,V,°C", "[s],[-],[m/s]", ",V,", "hh:mm,-,-", ",-,-", "(UTC),kPa,litres"])
@pytest.mark.parametrize("times", [("9:00", "9:01"), ("0", "1")])
def test_a_row_of_units_is_neither_a_step_nor_the_header(folder, units, times):
    found = read(folder, f"Pump 7\ntime,x,y\n{units}\n{times[0]},1,2\n{times[1]},3,4\n")
    assert (found.columns, found.sequences["1"].tolist(), tuple(found.times["1"])) == (
        ["x", "y"],
        [[1, 2], [3, 4]],
        times,
    )


@pytest.mark.parametrize(
    ("header", "last", "message"),
    [
        ("date,x", "Total,36", "line 10 is a row of 'Total'"),
        ("date,x", "Mittelwert,4.5", "line 10 is a row of 'Mittelwert'"),
        ("step,x", "mean,4.5", "is a row of 'mean'"),
        ("date,x", ",4.5", "the only row without a time"),
        ("w,x", "36,36", "is the sum of the rows above"),
    ],
)
def test_a_row_of_totals_is_refused(folder, header, last, message):
    rows = f"{header}\n" + "".join(f"{day},{day}\n" for day in range(1, 9))
    assert len(read(folder, rows).sequences["1"]) == 8
    with pytest.raises(ht.InputError, match=message):
        read(folder, f"{rows}{last}\n")


@pytest.mark.parametrize("data", [[part for _, part in FRAME.groupby("id")], [(1.0, 2.0), (3.0, 4.0)]])
def test_a_column_or_a_first_step_is_not_taken_for_a_name(data):
    assert ht.pvalues(MODEL, data).target.tolist() == [1, 2]


def test_fit_takes_one_column_by_name():
    frame = FRAME.assign(level=FRAME.x, switch=["on", "off", "off"] * 2)
    assert ht.fit(2, frame, columns="level").model.columns == ("level",)
    assert set(ht.fit(2, frame, columns=["switch"], emissions="words").model.alphabet) >= {"on", "off"}
