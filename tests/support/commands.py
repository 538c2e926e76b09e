"""Running the command line inside the test's process."""

import csv
import io

from click.testing import CliRunner

from hmmtail.cli import main
from hmmtail.demo import demo_profile, demo_targets

PROFILE = demo_profile().file_content()
RECORDS = [(target.name, target.text) for target in demo_targets(demo_profile()) if target.truth != "noise"]


def fasta(change=str, records=RECORDS):
    return "".join(f">{name}\n{change(text)}\n" for name, text in records).encode()


def run(command, stdin=None):
    result = CliRunner().invoke(main, command.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def table(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def refusal(command):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code > 0 and result.stdout == "" and result.stderr.count("\n") == 1
    return result.stderr
