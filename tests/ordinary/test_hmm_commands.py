"""train, decode, sample and score against the Python calls, and tables of numbers as people save them."""

import numpy as np
import pytest
from click.testing import CliRunner

import hmmtail as ht
from hmmtail.cli import main
from hmmtail.io.headers import Layout
from hmmtail.io.numbers import read_numbers
from support.hmms import casino, random_model


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(line, stdin=None, status=0):
    result = CliRunner().invoke(main, line.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result.stderr if status else [row.split("\t") for row in result.stdout.splitlines()]


def models():
    rng, words = np.random.default_rng(1), {"states": ["noun", "verb", "other"]}
    yield "categorical", casino()
    yield "categorical", ht.HMM([0.5, 0.5], [[0.9, 0.1]] * 2, [[0.25] * 4, [0.1, 0.4, 0.4, 0.1]], "ACGT", "ab")
    yield "words", random_model(rng, alphabet=["bark", "dogs", "the"], **words)
    yield "gaussian-full", random_model(rng, "full", **words)
    yield "poisson", random_model(rng, "poisson", **words)


@pytest.mark.parametrize(("family", "model"), list(models()))
def test_sampled_files_score_and_train_as_the_python_calls_do(family, model):
    model.save("m.json")
    sequences, states = model.sample(130, count=3, seed=4, with_states=True)
    run("sample m.json --length 130 --count 3 --seed 4 -o data --labels labels")
    header, *rows = run("score m.json data")
    assert header == ["target", "length", "score"]
    np.testing.assert_allclose(np.array(rows, float), np.c_[[1, 2, 3], [130] * 3, model.score(sequences)], atol=1e-4)

    columns = None if model.alphabet else ["x1", "x2"]
    run(f"train data --states {','.join(model.states)} --emissions {family} --labels labels -o known.json")
    expected = ht.fit(model.states, sequences, labels=states, emissions=family, columns=columns)
    assert ht.load("known.json").describe() == expected.model.describe()
    run("train data --model m.json --iterations 3 --restarts 1 -o hidden.json")
    expected = ht.fit(model, sequences, iterations=3, restarts=1, columns=columns)
    assert ht.load("hidden.json").describe() == expected.model.describe()


def test_decode_writes_bed_for_dna_and_counts_from_one_otherwise(folder):
    sticky = [[0.9, 0.1], [0.1, 0.9]]
    ht.HMM([0.5, 0.5], sticky, [[0.5, 0, 0, 0.5], [0, 0.5, 0.5, 0]], "ACGT", ["at", "gc"]).save("dna.json")
    bed = run("decode dna.json -", ">x y\naat\nGNC\nC\n>empty\n>z\nG\n")
    assert bed == [["x", "0", "3", "at"], ["x", "3", "7", "gc"], ["z", "0", "1", "gc"]]
    assert run("decode dna.json - --state at --state gc --merge all", ">x\nAAGG\n") == [["x", "0", "4", "all"]]
    assert "record bad: has probability zero" in run("decode dna.json -", ">ok\nA\n>bad\nA*C\n", 1)

    ht.HMM([0.5, 0.5], sticky, ht.Gaussian([0, 9], [1, 1]), states=["low", "=$x_{$"]).save("m.json")
    table = "id,level\n=a(1),0\n=a(1),9\n=a(1),9\n"
    assert run("decode m.json - --method posterior --plot p.svg", table) == [
        ["target", "start", "end", "state"],
        ["'=a(1)", "1", "1", "low"],
        ["'=a(1)", "2", "3", "'=$x_{$"],
    ]
    assert "=$x_{$" in (folder / "p.svg").read_text()
    rows = run("decode m.json - --posteriors --state low", "4.5\n")
    assert rows == [["target", "position", "low"], ["1", "1", "0.5"]]


def test_score_gives_the_anomaly_p_value():
    """For one normal observation it is the two-sided tail, here of 0.05."""
    ht.HMM([1], [[1]], ht.Gaussian(0, 1)).save("m.json")
    found = dict(zip(*run("score m.json - --anomaly", "1.96\n"), strict=True))
    assert float(found["log_likelihood"]) == pytest.approx(-np.log(2 * np.pi) / 2 - 1.96**2 / 2, abs=1e-4)
    assert float(found["log10_p"]) == pytest.approx(np.log10(0.05), abs=0.08)


@pytest.mark.parametrize(
    ("line", "stdin", "status", "message"),
    [
        ("score counts.json -", "a,b\n1,2\n", 1, "takes 1 column, not 2 (a, b)"),
        ("score counts.json -", "id,n\np,1\nq,-2\n", 1, "record q: -2 at position 1 is not a count"),
        ("score counts.json -", ">x\nACGT\n", 1, "is a FASTA file"),
        ("score casino.json - --rows", "1\n", 1, "for Gaussian and Poisson models"),
        ("train - --model casino.json", "12\n17\n", 1, "record 2: '7' at position 2"),
        ("train - --states 2", "12\n", 2, "both --states and --emissions"),
        ("decode casino.json - --state odd", "12\n", 1, "fair, loaded"),
        ("decode motif.json -", "AC\n", 1, "is not an ordinary HMM"),
        ("sample casino.json --length 1e12", None, 1, "above the limit"),
    ],
)
def test_bad_input_gives_one_line(line, stdin, status, message):
    casino().save("casino.json")
    ht.HMM([1], [[1]], ht.Poisson(2)).save("counts.json")
    ht.Motif(np.eye(4)).save("motif.json")
    error = run(line, stdin, status)
    assert message in error and error.count("\n") == 1


def read(folder, text, **layout):
    (folder / "table").write_bytes(text.encode())
    return {
        name: values.tolist() for name, values in read_numbers(folder / "table", Layout(**layout)).sequences.items()
    }


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("sequence,x,y\na,1.5,-2\nb,3,4\na,1200,6\n", {}),
        ("\ufeffsep=;\r\nID;x;y\r\na;1,5;\u22122\r\n;;\r\nb;3;4\r\na;1200;6;\r\n", {}),
        ('Pump 7,,\nExported 2020-01-01,,\n\n"name","x","y"\n"a","1,5","-2"\nb, 3 ,4\na,12E+02,6', {}),
        ("# log\ntime\ttrace\tx\ty\n9:00\ta\t1.5\t-2\n9:01\tb\t3\t4\n9:02\ta\t1200\t6\n", {}),
        ("  a   1.5  -2\n  b   3     4\n  a   1200  6\n", {"by": "1"}),
        ('y,note,who,x\n-2,,a,1.5\n4,ok,b,3\n6,,a,"1,200.0"\n', {"by": "Who", "columns": ["x", "1"], "decimal": "."}),
        ("id,x,y\na,1.5,-2\nid,x,y\nb,3,4\na,1200,6\n", {}),
    ],
)
def test_tables_read_the_same_however_they_were_saved(folder, text, layout):
    assert read(folder, text, **layout) == {"a": [[1.5, -2], [1200, 6]], "b": [[3, 4]]}


def test_single_columns_and_rows(folder):
    for text in ("1.5\n2\n", "water level\n1.5\n2\n", ",0\n0,1.5\n1,2\n"):
        assert read(folder, text) == {"1": [[1.5], [2]]}
    assert read(folder, "level\n1,5\n2\n", decimal=",") == {"1": [[1.5], [2]]}
    assert read(folder, "title\n1,2,\nb,3\n", rows=True) == {"2": [[1], [2]], "b": [[3]]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3\n4,5\n", "line 3 has 1 cell, but"),
        ("x y\n1\n3 4\n5 6\n", "line 2 has 1 cell, but"),
        ("1.2x\n3\n4\n", "line 1: column 1 has '1.2x'"),
        ("x\n#DIV/0!\n3\n", "line 2: column x has '#DIV/0!'"),
        ("x,y\n1,2\n3,4\n5,6,7\n", "line 4 has 3 cells"),
        ("x;y\n1,234;2\n", "may have a decimal comma or group thousands"),
        ("x;y\n1,5;2.5\n", "where the decimal mark is ','"),
        ("level\n1,5\n2,25\n", "give --decimal"),
        ("id,x\na,1\n,2\n", "line 3 does not name its sequence"),
        ("x\nabout 1.5\n2\n", "line 2: column x has 'about 1.5'"),
        ("id,x\na,1\nTotal,1\n", "line 3 is a row of 'Total'"),
        ("sensor,x\na,1\n", "column sensor holds text"),
        ("x,y\n", "holds no numbers"),
    ],
)
def test_a_doubtful_table_is_refused(folder, text, message):
    with pytest.raises(ht.InputError, match=message):
        read(folder, text)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n,\n1,\n,\n,4\n5,6\n,\n",
        "x;y\nNA;#N/A\n1;nan\n-;?\nnull;4\n5;6\n",
        "Pump 7,,\ntime,x,y\n9:00,,\n9:01,1,\n9:02,,\n,,\n9:03,,4\n9:04,5,6\n",
        "nan nan\n1 nan\nnan nan\nnan 4\n5 6\n",
    ],
)
def test_an_empty_cell_is_a_missing_value(folder, text):
    gap = np.nan
    np.testing.assert_equal(read(folder, text), {"1": [[gap, gap], [1, gap], [gap, gap], [gap, 4], [5, 6]]})


def test_a_model_finds_its_columns_by_name():
    run("train - --states 1 --emissions gaussian -o m.json", "heat,load\n1,100\n2,300\n3,200\n")
    model = ht.load("m.json")
    expected = f"{model.score(np.array([[2.5, 150]])):.4f}"
    assert model.columns == ("heat", "load")
    for options, table in [
        ("", "Load,note,heat\n150,ok,2.5\n"),
        ("", "2.5,150\n"),
        ("--columns load,heat", "load,heat\n150,2.5\n"),
        ("--columns b,a", "a,b\n150,2.5\n"),
    ]:
        assert run(f"score m.json - {options}", table)[1][2] == expected
    assert "has no column 'heat', which the model was trained on" in run("score m.json -", "a,b\n1,2\n", 1)


@pytest.mark.parametrize("separator", [" ", ",", ", ", ";", "\t", "\n"])
def test_events_read_the_same_however_they_are_separated(separator):
    events = ["on", "off", "off", "idle"] * 30
    run("train - --states 1 --emissions words -o m.json", separator.join(events))
    model = ht.load("m.json")
    assert list(model.alphabet) == ["idle", "off", "on"]
    assert run("score m.json - --kind max", separator.join(events))[1][:2] == ["1", "120"]
    assert "emissions as words" in run("train - --states 1 --emissions categorical", separator.join(events), 1)


def test_a_header_above_a_column_of_events_is_not_learned():
    assert "if it is a header" in run("train - --states 2 --emissions words", "event\n" + "on\noff\n" * 40, 1)


def test_train_chooses_the_number_of_states_and_holds_parts():
    truth = ht.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], ht.Poisson([1, 9]))
    truth.save("truth.json")
    run("sample truth.json --length 600 -o data")
    run("train data --states 1-3 --emissions poisson -o best.json")
    assert len(ht.load("best.json").states) == 2
    run("train data --model truth.json --fixed emissions,initial -o held.json")
    assert ht.load("held.json").emissions.describe() == truth.emissions.describe()


def test_a_detector_is_trained_against_a_background_and_names_its_noise():
    usual, faulty = (ht.HMM([1], [[1]], ht.Gaussian(mean, 1)) for mean in (0, 1))
    for name, model in ("usual", usual), ("faulty", faulty):
        np.savetxt(f"{name}.csv", model.sample(200))
    run("train usual.csv --states 1 --emissions gaussian --lags 1 --name usual -o usual.json")
    run("train faulty.csv --states 1 --emissions gaussian --background usual.json --variance-prior 2 -o m.json")
    model, noise, values = ht.load("m.json"), ht.load("usual.json"), np.loadtxt("faulty.csv")
    ratio = model.log_likelihood(values) - noise.log_likelihood(values)
    assert float(run("score m.json faulty.csv")[1][2]) == pytest.approx(ratio, abs=1e-4)
    assert run("threshold m.json --rate 0.1 --length 9")[1][-1] == "the HMM usual (1 state), the model's background"
    assert (
        run("rate usual.json --threshold 0 --length 9 --background m.json")[1][-1] == "the HMM hmm (1 state), as given"
    )


def test_score_finds_and_draws_the_windows_where_the_model_fails(folder):
    ht.HMM([1], [[1]], ht.Gaussian(0, 1), columns=["$x_{"]).save("m.json")
    table = "id,$x_{\n" + "".join(f"a,{x}\n" for x in [0, 0, 0, "", 3, -4]) + "b,1\n"
    header, *rows = run("score m.json - --anomaly --window 2 --step 2 --plot p.svg", table)
    assert header == ["target", "start", "end", "log_likelihood", "log10_p", "log10_p_error", "converged"]
    assert [row[:3] for row in rows] == [["a", "1", "2"], ["a", "3", "4"], ["a", "5", "6"], ["b", "1", "1"]]
    np.testing.assert_allclose([float(row[4]) for row in rows], [0, 0, -12.5 / np.log(10), np.log10(0.317)], atol=0.2)
    assert "$x_{" in (folder / "p.svg").read_text()
    assert "--window goes with --anomaly" in run("score m.json - --window 2", table, 2)


@pytest.mark.parametrize("command", ["score w.json e.csv", "train e.csv --states 2 --emissions words"])
def test_a_title_above_lines_of_words_is_no_sequence(command, tmp_path):
    ht.HMM([1], [[1]], [[0.3, 0.7]], ["on", "off"]).save("w.json")
    lines = "on,off,off,on\noff,off,on,on\non,on,on,off\n"
    (tmp_path / "e.csv").write_text(lines)
    clean = run(command)
    (tmp_path / "e.csv").write_text(lines + ",,,\n")
    assert run(command) == clean
    (tmp_path / "e.csv").write_text("Pump log,,,\n" + lines)
    assert "or a title, remove it" in run(command, status=1)


def test_a_symbol_does_not_start_a_comment(folder):
    model = ht.HMM([1], [[1]], [[0.8, 0.2]], alphabet="#.", background=[0.5, 0.5])
    model.save("m.json")
    (folder / "rows.fa").write_text(">a\n;a comment\n##.#\n.###\n")
    assert run("score m.json rows.fa")[1][:2] == ["a", "8"]
    (hit,) = ht.scan(model, "rows.fa", all_targets=True)
    assert hit.score == pytest.approx(6 * np.log(1.6) + 2 * np.log(0.4))


@pytest.mark.parametrize(
    ("emissions", "lines", "counts"),
    [("categorical", ";a note\n####\n..#.", {"#": 5, ".": 3}), ("words", "# a note\nC# D D\nD", {"C#": 1, "D": 3})],
)
def test_training_tells_a_symbol_from_a_comment(folder, emissions, lines, counts):
    (folder / "rows.fa").write_text(f">a\n{lines}\n")
    run(f"train rows.fa --states 1 --emissions {emissions} --pseudocount 0 -o m.json")
    model = ht.load("m.json")
    for symbol, count in counts.items():
        assert np.exp(model.log_likelihood([symbol])) == pytest.approx(count / sum(counts.values()), rel=0.01)
