"""`hmmtail iterate` beside jackhmmer: whole processes on one thread, from an empty cache, three rounds at E <= 0.001.

python bench/iterate.py [DATABASE.fa [QUERIES]]

By default the database is a bacterial proteome, and 20 of its proteins are the queries. If the second word of each
header is a SCOP class, as in ASTRAL's files, a member is true within the query's superfamily and false in an unrelated
fold. The queries come from the second, fourth, ... folds, on which nothing was tuned.
Otherwise the database gets a reversed copy of each protein, and only those count as false.
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from common import HMMTAIL, PROTEOME, run, write_fasta
from hmmtail.io.sequences import read_records
from remote import truth

ROUNDS, EVALUE = 3, 1e-3


def verdict(query, target):
    if query is None:
        return "true" if target is None else "false"
    if query[:3] == target[:3]:
        return "true"
    return "false" if truth(".".join(query), ".".join(target)) is False else "unsure"


def main(source=PROTEOME, count=20):
    records = list(read_records(source))
    texts, eligible = [record.text.rstrip("*") for record in records], range(len(records))
    classes = [re.match(r"([a-z])\.(\d+)\.(\d+)\.", record.description) for record in records]
    if all(classes):
        labels = [match.groups() for match in classes]
        held_out = set(sorted({label[:2] for label in labels})[1::2])
        eligible = [i for i in eligible if labels[i][:2] in held_out]
    else:
        texts, labels = texts + [text[::-1] for text in texts], [None] * len(texts) + ["reversed"] * len(texts)
    step = len(eligible) // int(count)
    chosen = eligible[step // 2 :: step][: int(count)]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = write_fasta(folder / "queries.fa", [texts[i] for i in chosen]), write_fasta(folder / "db.fa", texts)
        peer = "jackhmmer", "--cpu", 0, "--incE", EVALUE, "-o", "/dev/null", "--tblout", "/dev/stdout"
        ours = *HMMTAIL, "iterate", "--threads", 1
        print(f"{len(chosen)} queries against {len(texts):,} sequences")
        times = []
        for label, command, columns in (
            ("jackhmmer", peer, (2, 0)),
            ("hmmtail", ours, (0, 1)),
            ("hmmtail --max", (*ours, "--max"), (0, 1)),
        ):
            seconds, megabytes, table = run(*command, "-N", ROUNDS, "-E", EVALUE, *files, cache=folder / label)
            rows = [line.split() for line in table.splitlines() if re.match(r"t\d", line)]
            pairs = [[int(row[column][1:]) for column in columns] for row in rows]
            found = Counter(verdict(labels[chosen[query]], labels[target]) for query, target in pairs)
            times.append(seconds)
            print(
                f"{label:15} {seconds:6.1f} s ({seconds / times[0]:.2f} of jackhmmer's), {megabytes:4.0f} MB: "
                f"{found['true']:,} true members, {found['false']:,} false"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
