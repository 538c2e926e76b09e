"""Every example in the manual runs, and prints what the manual shows.

A page's `python` and `console` blocks run in order, in one namespace and in one folder that starts with the files of
`hmmtail demo --save .`. In a console block, bash runs the lines that start with "$ ".

What follows a command is its standard output and then its standard error. A `text` block straight after a `python`
block is what that prints. Where a page shows no output, none is compared.
"""

import math
import os
import re
import shutil
import subprocess
import sysconfig
from decimal import Decimal
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$(?:\n+```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)
NUMBER = re.compile(r"(?<![\w.])-?(?>\d+(?:,\d{3})*(?:\.\d*)?(?:e[-+]\d+)?)(?![\w.])")
SAMPLED_COLUMN = re.compile(r"log10(?!_rate).*|[eq]?value|low|high|threshold_found|p=.*")
SAMPLING = re.compile(r"log10_p|threshold\(|_rate[()]|hmmsearch|\.gff")  # examples with sampled figures outside a table
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_in_bash(command, folder):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    closed_by_head = result.returncode == 141
    assert result.returncode == 0 or closed_by_head, f"$ {command}\n{result.stderr}"
    return result.stdout + result.stderr


def columns_of(real):
    """For each number of an output, the name of its column, or None outside a table."""
    header = []
    for cells in (line.split("\t") for line in real.splitlines()):
        if len(cells) == 1 or any(NUMBER.fullmatch(cell) for cell in cells):
            names = header if len(header) == len(cells) else [None] * len(cells)
        else:
            names = header = cells
            if "low" in header:  # a table of thresholds, whose score is as sampled as its bounds
                header[header.index("low") - 1] = "threshold_found"
        yield from (name for name, cell in zip(names, cells, strict=True) for _ in NUMBER.finditer(cell))


def is_close(shown, real, column, source):
    """Sampled figures may be those of other draws, as on another processor: they get about three standard errors."""
    a, b = (float(number[0].replace(",", "")) for number in (shown, real))
    if shown.string.startswith(" samples", shown.end()) or (column or "").endswith(("samples", "_error")):
        return a / 3 <= b <= a * 3
    whole = shown[0].lstrip("-").replace(",", "").isdigit()
    if SAMPLED_COLUMN.fullmatch(column) if column else SAMPLING.search(source) and not whole:
        if 0 < a < 1 and b > 0:  # a probability
            return math.log10(b) == pytest.approx(math.log10(a), abs=0.15 - 0.02 * math.log10(a))
        return b == pytest.approx(a, abs=0.3 + 0.02 * abs(a))
    last_digit = 0 if whole else 10.0 ** Decimal(shown[0]).as_tuple().exponent
    return b == pytest.approx(a, rel=0 if whole else 1e-5, abs=1.01 * last_digit)


def agrees(shown, real, source):
    """The same text, whatever its spacing, with close numbers."""
    if NUMBER.sub(" # ", shown).split() != NUMBER.sub(" # ", real).split():
        return False
    numbers = zip(NUMBER.finditer(shown), NUMBER.finditer(real), columns_of(real), strict=True)
    return all(is_close(*each, source) for each in numbers)


def check_output(shown, real, source):
    assert not shown or agrees(shown, real, source), f"{source}\n\nis shown to print\n{shown}\n\nbut prints\n{real}"


@pytest.mark.parametrize(
    ("old", "new", "accepted"),
    [
        ("2.2e-21", "3e-21", True),
        ("2.2e-21", "2.2e-20", False),
        ("69.5532", "69.5533", True),
        ("69.5532", "69.5600", False),
        ("117", "118", False),
        ("seq0842", "seq0843", False),
        ("1 row", "", False),
    ],
)
def test_only_sampled_figures_may_move(old, new, accepted):
    real = "target\tscore\tevalue\tstart\nseq0842\t69.5532\t2.2e-21\t117\n1 row\n"
    assert agrees(real.expandtabs().replace(old, new), real, "hmmtail scan") == accepted


@pytest.fixture(scope="module")
def demo_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run_in_bash("hmmtail demo --save .", folder)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_print_what_is_shown(page, demo_files, tmp_path, monkeypatch, capsys):
    shutil.copytree(demo_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, namespace = page.read_text(), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback shows the page's own line
            exec(compile(lines_above + block[2], str(page), "exec"), namespace)
            check_output(block[3], capsys.readouterr().out, block[2])
        else:
            before, *parts = COMMAND.split(block[2])
            assert parts and not before, f"a console block must start with a command:\n{block[2]}"
            for command, shown in zip(parts[::2], parts[1::2], strict=True):
                check_output(shown.strip(), run_in_bash(command, tmp_path), command)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []
