"""From judged pieces and their located domains to rows on the targets. The domain cut-off stands here."""

import numpy as np

from hmmtail.arrays import Bools, Ints, best_of_each
from hmmtail.search.columns import DOMAIN, NOTHING, Found, Table, objects, table
from hmmtail.search.database import Slab
from hmmtail.search.plan import Search
from hmmtail.search.stages import Stages, Targets
from hmmtail.search.view import Pieces, Places

# Only the bias made a domain if, without it, p is above 0.01 and at least ten times what it was.
_CHANCE_LOG10_P, _BIASED_LOG10_RATIO = -2, 1


def kept_rows(rows: Table, domains: Table, kept: Bools) -> tuple[Table, Table]:
    """With the located domains of those rows."""
    domains = domains[kept[domains["row"]]]
    domains["row"] = (np.cumsum(kept) - 1)[domains["row"]]
    return rows[kept], domains


def finish(
    search: Search, stages: Stages, slab: Slab, pieces: Pieces, targets: Targets, rows: Table, domains: Table
) -> Found:
    """`rows` are ROW with their p-values, and are filled in. `targets` holds the batch of the pieces."""
    if not len(rows):
        return NOTHING
    is_best = describe_rows(slab, pieces, rows, domains, search.view.stranded)
    if not (search.request.domains or search.request.alignments) or not len(domains):
        return Found(rows, NOTHING.domains)

    # All but the best must meet the curated cut-off. Without one, those that only the bias made are left out.
    meets = ~(domains["hmmer_score"] < search.curated[rows["model"][domains["row"]], 1])
    domains, is_best, meets = (each[meets | is_best] for each in (domains, is_best, meets))
    model, piece = rows["model"][domains["row"]], rows["piece"][domains["row"]]
    score, bias = stages.weigh(
        targets, rows, _clipped(domains, targets.batch.lengths[piece]) if search.view.window else domains
    )
    if search.view.window and search.view.genetic_code is not None:  # its row may have been spared some
        bias = np.minimum(bias, rows["bias"][domains["row"]])
    described = table(DOMAIN, domains, score=score, bias=bias, meets_cutoff=meets)
    place_domains(slab, pieces, piece, described)
    places = Places(slab.batch.take(pieces.target[piece]), described["start"], described["end"], pieces.strand)
    search.look_up_at(places, model, targets.batch.take(piece), described)
    log10_p = described["log10_p"]
    only_bias = (log10_p > _CHANCE_LOG10_P) & (log10_p - described["log10_p_background"] >= _BIASED_LOG10_RATIO)
    shown = is_best | ~only_bias | search.is_curated[model]
    rows["domains"] = np.bincount(domains["row"][shown], minlength=len(rows))
    return Found(rows, described[shown])


def describe_rows(slab: Slab, pieces: Pieces, rows: Table, domains: Table, stranded: bool = False) -> Bools:
    """Fills in each row's target and what decoding found, and says which of the domains is its best."""
    target = pieces.target[rows["piece"]]
    rows["index"], rows["length"] = slab.first + target, slab.batch.lengths[target]
    rows["header"], rows["strand"] = (
        objects(slab.header_texts(target), len(rows)),
        np.sign(pieces.step) * stranded,
    )

    # A row shows the domain that has the best of HMMER's scores. A query has only one.
    is_best = np.zeros(len(domains), bool)
    is_best[best_of_each(domains["row"], np.nan_to_num(domains["hmmer_score"]))] = True
    best = domains[is_best]
    owner = best["row"]
    rows["start"][owner], rows["end"][owner] = pieces.on_target(rows["piece"][owner], best["start"], best["end"])
    rows["hmmer_score"][owner], rows["hmmer_bias"][owner] = best["row_score"], best["row_bias"]
    for name in ("expected", "regions", "clustered", "overlaps", "envelopes"):
        rows[name][owner] = best[name]
    return is_best


def place_domains(slab: Slab, pieces: Pieces, piece: Ints, domains: Table) -> None:
    """Moves DOMAIN from the ranges of LOCATED, in these pieces, to those of the targets."""
    domains["model_start"] += 1
    for start, end in ("start", "end"), ("envelope_start", "envelope_end"):
        domains[start], domains[end] = pieces.on_target(piece, domains[start], domains[end])
    _respell(slab, pieces.target[piece], domains)


def _respell(slab: Slab, targets: Ints, domains: Table) -> None:
    """Gives alignments the letters that their targets were written with."""
    for i, target in enumerate(targets.tolist()) if slab.spellings else ():
        if target in slab.spellings and domains["alignment"][i]:
            model, between, row, confidence = domains["alignment"][i]
            letters, marks, own = list(row), list(between), iter(slab.spellings[target][domains["start"][i] - 1 :])
            for column, letter in enumerate(row):
                if letter != "-" and (given := next(own)) != letter.upper():
                    letters[column] = given if letter.isupper() else given.lower()
                    same = model[column].upper() == given
                    marks[column] = model[column] if same else " " if between[column] == " " else "+"
            domains["alignment"][i] = model, "".join(marks), "".join(letters), confidence


def _clipped(domains: Table, lengths: Table) -> Table:
    """A location may be longer than the window that it is scored in."""
    edges = {name: domains[name].clip(0, lengths) for name in ("start", "end", "envelope_start", "envelope_end")}
    return table(domains.dtype, domains, **edges)
