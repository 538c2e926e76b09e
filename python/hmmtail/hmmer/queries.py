"""Profiles of queries that are sequences or alignments, as HMMER's builder makes them."""

import io
from collections.abc import Iterator, Mapping
from typing import Any

from hmmtail import _core, limits
from hmmtail.errors import InputError, one_of, whole_number
from hmmtail.hmmer.stream import each_record, first_header
from hmmtail.io.formats import ALIGNMENTS, MODELS, SEQUENCES
from hmmtail.io.load import load_all, open_models
from hmmtail.io.records import Record
from hmmtail.io.sequences import check_molecule, encode_records
from hmmtail.io.streams import Source, naming, source_name
from hmmtail.models.alphabet import ALPHABETS, DNA, PROTEIN, RNA, Alphabet
from hmmtail.models.base import Model
from hmmtail.models.molecule import guess_molecule
from hmmtail.models.profile.profile import Profile


class Builder:
    """`options` are those of `pyhmmer.plan7.Builder`, such as `popen`, `pextend` and `score_matrix`."""

    def __init__(self, alphabet: Alphabet, options: Mapping[str, Any] | None) -> None:
        from pyhmmer import easel, plan7

        self._alphabet = Alphabet(alphabet.symbols, keeps_stops=True)
        kinds: dict[Alphabet, Any] = {PROTEIN: easel.Alphabet.amino, DNA: easel.Alphabet.dna, RNA: easel.Alphabet.rna}
        self._digital = kinds[alphabet]()
        self._builder = plan7.Builder(self._digital, **{"architecture": "hand", **(options or {})})
        self._background = plan7.Background(self._digital)

    def records(self, queries: Any) -> Iterator[Record]:
        """With a capital for each node. As in HMMER, an empty query is passed over."""
        name = source_name(queries) if isinstance(queries, str) else "queries"
        for record in each_record(queries):
            if len(codes := encode_records([record], self._alphabet, name)[0]):
                whole_number(f"the length of query {record.name}", len(codes), 1, limits.PROFILE_NODES)
                text = self._alphabet.spelling(record.text) or "".join(self._alphabet.decode(codes))
                yield Record(first_header(record.name), first_header(record.description), text)

    def of_sequence(self, record: Record) -> Profile:
        from pyhmmer.easel import TextSequence

        sequence = TextSequence(name=record.name, sequence=record.text).digitize(self._digital)
        return self._profile(self._builder.build, sequence, record.description)

    def of_alignment(self, msa: Any) -> Profile:
        """Of a digital one, whose reference line marks the match columns. It is changed."""
        return self._profile(self._builder.build_msa, msa, msa.description)

    def _profile(self, build: Any, source: Any, description: str | None) -> Profile:
        """It is not checked, since the node of a * emits nothing."""
        try:
            hmm = build(source, self._background)[0]
        except (ValueError, RuntimeError) as error:
            raise InputError(f"no profile can be built of {source.name}: {error}") from None
        hmm.description, hmm.command_line = " ".join((description or "").split()) or None, None
        hmm.write(binary := io.BytesIO(), binary=True)
        return Profile(_core.ProfileRecord(binary.getvalue()))


def sequence_profiles(queries: Any, alphabet: Alphabet, options: Mapping[str, Any] | None) -> Iterator[Profile]:
    builder = Builder(alphabet, options)
    return map(builder.of_sequence, builder.records(queries))


def nucleotide_profiles(
    source: Source, aligned: bool | None, alphabet: str | None, options: Mapping[str, Any] | None
) -> Iterator[Model]:
    """As `load_all`, but sequences give a profile each. `aligned` says whether they are an alignment's rows."""
    chosen = alphabet and ALPHABETS[one_of("alphabet", alphabet, ("dna", "rna"))]
    expected = "profiles, alignments or sequences"
    with open_models(source, MODELS, expected, as_queries=aligned is False) as (opened, kind), naming(source):
        if kind not in (*SEQUENCES, *ALIGNMENTS):
            yield from load_all(opened, mode="local", multihit=True)
        elif aligned or (aligned is None and kind in ALIGNMENTS):
            from hmmtail.io.alignments import profile_hmm, read_alignments

            yield from (Profile(profile_hmm(msa, chosen or None, hand=False)) for msa in read_alignments(opened, kind))
        else:
            records = list(each_record(opened))
            check_molecule(records, chosen or DNA, source_name(source))
            guessed = guess_molecule([record.text for record in records]).alphabet
            yield from sequence_profiles(records, chosen or (RNA if guessed == RNA else DNA), options)
