"""The stages of a search, one at a time."""

import numpy as np

import hmmtail as ht
from hmmtail.search.columns import SCORED
from hmmtail.search.library import Block
from hmmtail.search.plan import Search
from hmmtail.search.request import Request, Selection, Statistics
from hmmtail.search.stages import Targets


def search_of(models, alignments=False, **statistics):
    request = Request(selection=Selection(), statistics=Statistics(**statistics), alignments=alignments)
    return Search(request, Block(models), 0, ht.Database(["A"], alphabet=models[0].alphabet), None, 2)


def located(model, texts, alignments=False):
    rows = np.zeros(len(texts), SCORED)
    rows["piece"] = np.arange(len(texts))
    return search_of([model], alignments).stages(0).locate(Targets(model.encode(texts)[0], model.alphabet), rows)
