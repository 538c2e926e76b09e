"""Remote homologs found beside hmmsearch, judged by SCOP's structures.

python bench/remote.py DOMAINS.fa FAMILIES.sto [PICTURE.png]

DOMAINS has headers such as `>d1dlwa_ a.1.1.1`. FAMILIES holds alignments, each named after its SCOP family. A true hit
is in another family of the query's superfamily, and a false one is in another fold. The predictor's constants were
chosen on the first, third, ... alignments, so the others are counted apart.
"""

import sys

import numpy as np
import pyhmmer

import hmmtail as ht
from common import hmmsearch
from hmmtail.io.sequences import read_records
from hmmtail.models.profile.profile import Profile

# Folds that are thought to be related: those like Rossmann's, and the beta propellers.
RELATED_FOLDS = [{f"c.{n}" for n in (2, 3, 4, 5, 27, 28, 30, 31)}, {f"b.{n}" for n in range(66, 71)}]


def truth(query, target):
    """None within the query's own family, and where SCOP does not say."""
    if query.split(".")[:3] == target.split(".")[:3]:
        return None if target == query or target.endswith(".0") else True
    folds = {".".join(each.split(".")[:2]) for each in (query, target)}
    return None if len(folds) == 1 or any(folds <= related for related in RELATED_FOLDS) else False


def ranked(rows, families):
    """The queries of the true and false hits, and which are true; best first."""
    judged = [(query, truth(query, families[target])) for query, target, _ in sorted(rows, key=lambda row: row[2])]
    return [(query, true) for query, true in judged if true is not None]


def figures(hits, queries):
    """True hits before each query's first false one, and true hits at one false hit in ten queries."""
    stopped, before, at_limit, false = set(), 0, 0, 0
    for query, true in hits:
        if query in queries and true:
            before, at_limit = before + (query not in stopped), at_limit + (false <= len(queries) // 10)
        elif query in queries:
            stopped.add(query)
            false += 1
    return before, at_limit


def draw(methods, queries, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for (label, hits), color in zip(methods.items(), ("0.25", "#0072b2", "#e69f00"), strict=True):
        true = np.array([true for _, true in hits])
        true = true[np.cumsum(~true) <= 3 * queries]
        axes.step(np.cumsum(~true)[~true] / queries, np.cumsum(true)[~true], where="post", label=label, color=color)
    axes.set(xscale="log", xlim=(0.01, 3), ylim=(0, None), xlabel="False hits for each query (other folds)")
    axes.set(ylabel="True hits (other families of the superfamily)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=120)


def main(domains, alignments, picture=None):
    records, amino = list(read_records(domains)), pyhmmer.easel.Alphabet.amino()
    families = {record.name: record.description.split()[0] for record in records}
    texts = {record.name: record.text for record in records}
    with pyhmmer.easel.MSAFile(alignments, format="stockholm", digital=True, alphabet=amino) as file:
        hmms = [pyhmmer.plan7.Builder(amino).build_msa(each, pyhmmer.plan7.Background(amino))[0] for each in file]

    def ours(**options):
        hits = ht.scan(map(Profile, hmms), texts, domains=False, threads=1, **options)
        return [(hit.model, hit.target, hit.log10_p) for hit in hits]

    rows = {
        "hmmsearch": hmmsearch(hmms, texts),
        "hmmtail": ours(),
        "hmmtail --null background": ours(null="background"),
    }
    rows["hmmtail --fast"] = ours(fast=True)
    methods = {label: ranked(each, families) for label, each in rows.items()}
    names = [hmm.name for hmm in hmms]
    for part, queries in ("all", names), ("held out", names[1::2]):
        print(f"{part}, {len(queries)} queries: true hits before each one's first false hit; at one false hit in ten")
        for label, hits in methods.items():
            print("  {:26} {:6} {:6}".format(label, *figures(hits, set(queries))))
    exact, fast = (len(ours(evalue=1e-3, fast=fast)) for fast in (False, True))
    print(f"at -E 1e-3, --fast keeps {fast} of {exact} hits")
    if picture:
        draw(dict(list(methods.items())[:3]), len(hmms), picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
