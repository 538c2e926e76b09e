"""The paper's general hidden Boltzmann model: scores on states, transitions and emissions."""

import graphlib
from collections.abc import Iterable, Mapping
from functools import cached_property

import msgspec
import numpy as np

from hmmtail import limits
from hmmtail.arrays import Floats, digest
from hmmtail.errors import InputError, whole_number
from hmmtail.models.alphabet import Alphabet
from hmmtail.models.background import Frequencies
from hmmtail.models.base import check_scores
from hmmtail.models.graph import SILENT, Graph, GraphModel

FORMAT = "hmmtail-model/1"


class State(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    score: float = 0.0
    emit: dict[str, float] | None = None


class Transition(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    source: str = msgspec.field(name="from")
    target: str = msgspec.field(name="to")
    score: float = 0.0
    emit: dict[str, float] | None = None


class Description(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The JSON form with scores."""

    format: str = FORMAT
    name: str = "model"
    alphabet: list[str] | str
    background: dict[str, float]
    start: str
    end: str
    states: dict[str, State]
    transitions: list[Transition]


class Boltzmann(GraphModel):
    background: Frequencies

    def __init__(self, description: Description) -> None:
        self.description, self.name = description, description.name
        self.alphabet = Alphabet(description.alphabet)
        self.background = Frequencies.of(self.alphabet, description.background)
        whole_number("the number of states", len(description.states), 1, limits.GRAPH_STATES)
        whole_number("the number of transitions", len(description.transitions), 0, limits.GRAPH_EDGES)
        self._graph, emits = _normal_form(description)
        if not emits:
            raise InputError("no state or transition has `emit`, so the model emits nothing")
        whole_number("emitters x symbols", len(emits) * len(self.alphabet), 1, limits.EMISSION_ENTRIES)
        scores = np.array([_emission_row(self.alphabet, field, emit) for field, emit in emits])
        self.emission_scores = self.alphabet.with_ambiguous(scores, self.background.frequencies)

        # Scores in tenths or thousands of nats need a temperature to match.
        spread = (
            max(np.ptp(row[np.isfinite(row)]) for row in scores if np.isfinite(row).any())
            if np.isfinite(scores).any()
            else 0
        )
        self.natural_beta = 1.0 if spread == 0 else float(np.clip(1, 0.5 / spread, 10 / spread))

    def describe(self) -> object:
        return self.description

    def graph(self, length: int) -> Graph:
        return self._graph

    @cached_property
    def fingerprint(self) -> str:
        g, emissions = self._graph, self.emission_scores[:, : len(self.alphabet)]
        return digest("graph", g.emitter, g.first_edge, g.source, g.scores, emissions, self.background.fingerprint)


def _emission_row(alphabet: Alphabet, field: str, emit: Mapping[str, float]) -> Floats:
    row = np.full(len(alphabet), -np.inf)
    for symbol, score in emit.items():
        row[alphabet.plain_code(f"{field}.emit", symbol)] = score
    return check_scores(f"a score in {field}.emit", row)


def _normal_form(model: Description) -> tuple[Graph, list[tuple[str, Mapping[str, float]]]]:
    """The graph, and each emitter's field and scores.

    State scores move onto the edges that enter the state, and an emitting transition becomes a node of its own.
    """
    index = {name: 1 + i for i, name in enumerate(model.states)}  # node 0 comes before `start`
    emits: list[tuple[str, Mapping[str, float]]] = []
    emitter = [SILENT]

    def add_node(field: str, emit: Mapping[str, float] | None) -> int:
        emitter.append(SILENT if emit is None else len(emits))
        emits.extend([] if emit is None else [(field, emit)])
        return len(emitter) - 1

    def node(field: str, name: str) -> int:
        if name not in index:
            raise InputError(f"{field} is {name!r}, which is not one of the states")
        return index[name]

    for name, state in model.states.items():
        add_node(f"states.{name}", state.emit)
    entering = np.array([0.0, *(state.score for state in model.states.values())])
    _check_each((f"states.{name}.score" for name in model.states), entering[1:])
    _check_each(
        (f"transitions[{i}].score" for i in range(len(model.transitions))),
        np.array([t.score for t in model.transitions]),
    )

    start = node("start", model.start)
    edges = [(0, start, entering[start])]
    for i, step in enumerate(model.transitions):
        source, target = node(f"transitions[{i}].from", step.source), node(f"transitions[{i}].to", step.target)
        if step.emit is None:
            edges.append((source, target, step.score + entering[target]))
        else:
            between = add_node(f"transitions[{i}]", step.emit)
            edges += [(source, between, step.score), (between, target, entering[target])]
    edges.append((node("end", model.end), add_node("end", None), 0.0))

    place = np.argsort(_silent_order(emitter, edges, ["", *model.states]))
    sources, targets, scores = (np.array(column) for column in zip(*edges, strict=True))
    return Graph.from_edges(np.array(emitter)[np.argsort(place)], place[sources], place[targets], scores), emits


def _check_each(fields: Iterable[str], scores: Floats) -> None:
    if not (np.abs(scores) <= limits.SCORE_MAGNITUDE).all():
        for field, score in zip(fields, scores, strict=True):
            check_scores(field, np.array([score]))


def _silent_order(emitter: list[int], edges: list[tuple[int, int, float]], names: list[str]) -> list[int]:
    """The nodes, each silent one after all that lead to it, with the first and last still in their places."""
    last = len(emitter) - 1
    needs: dict[int, list[int]] = {node: [] for node in range(1, last)}
    for source, target, _ in edges:
        if emitter[target] == SILENT and source != 0 and target != last:
            needs[target].append(source)
    try:
        return [0, *graphlib.TopologicalSorter(needs).static_order(), last]
    except graphlib.CycleError as error:
        raise InputError(f"silent cycle: {' -> '.join(names[node] for node in error.args[1])}") from None
