"""Output is never lost or blamed on the wrong file. These need real descriptors and signals, and so a process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.commands import refusal

SCAN = f"{sys.executable} -m hmmtail scan coin.json flips.txt --all"
full_disk = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")


def shell(command):
    Path("flips.txt").write_text("HTH\n" * 700)
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True)


def test_standard_output_by_name_joins_a_redirected_log():
    shell(f"{{ echo before; {SCAN} -o /dev/stdout; echo after; }} > log")
    lines = Path("log").read_text().splitlines()
    assert (lines[0], len(lines), lines[-1]) == ("before", 703, "after")


def test_two_tables_on_standard_output_follow_each_other():
    Path("log").write_text("before\n")
    shell(f"{sys.executable} -m hmmtail scan m.hmm t.fa --domains /dev/stdout --alignments /dev/fd/3 > both 3>> log")
    first, second = (part.splitlines()[1:] for part in Path("both").read_text().split("model\ttarget\t")[1:])
    assert {line.split()[1] for line in first} == {line.split()[1] for line in second} != set()
    assert Path("log").read_text().startswith("before\n>> demo")


def test_an_input_is_not_overwritten_under_another_name():
    """A hard link stands for the name in other capitals, which on macOS is the same file."""
    os.link("t.fa", "other.fa")
    assert "other.fa is given twice" in refusal("scan m.hmm t.fa -o other.fa")


@full_disk
@pytest.mark.parametrize("outputs", ["-o /dev/full --domains fine", "-o fine --domains /dev/full"])
def test_a_full_disk_is_blamed_on_its_file(outputs):
    assert refusal(f"scan m.hmm t.fa {outputs}") == "hmmtail: /dev/full: No space left on device\n"


@full_disk
def test_a_full_disk_behind_standard_output_is_named():
    assert shell(f"{SCAN} > /dev/full").stderr == "hmmtail: standard output: No space left on device\n"


def test_a_hang_up_leaves_no_part_of_a_file():
    command = [sys.executable, "-m", "hmmtail", "score", "coin.json", "-", "-o", "out.tsv"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(1, signal.SIG_DFL)
    ) as process:
        while not list(Path().glob(".*.part")):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 128 + signal.SIGHUP
    assert not list(Path().glob("*out.tsv*"))


def test_a_scheduler_that_stops_gets_one_line():
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as cluster:
        command = [sys.executable, "-m", "hmmtail", "scan", "m.hmm", "t.fa", "--scheduler", cluster.scheduler_address]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        while not cluster.scheduler.tasks:
            assert process.poll() is None
            time.sleep(0.05)
    assert process.communicate()[1] == f"hmmtail: --scheduler: {command[-1]} stopped before the work was done\n"
