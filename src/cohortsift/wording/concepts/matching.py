"""From wording and answer labels to concepts, and so to expected correlations. No row is read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from cohortsift.cohort import Table
from cohortsift.wording.concepts.table import built_in_table, key_of, shipped_vectors
from cohortsift.wording.encoder import Encoder
from cohortsift.wording.loading import EncoderSpec, load_encoder
from cohortsift.wording.store import Vectors
from cohortsift.wording.texts import is_text, shortened, texts_among

#: The labels of a variable's lowest and highest answers.
Ends = tuple[str, str]

#: The least cosine of a match. A wrong outcome would spoil every expectation, so it needs more.
LEAST_COSINE, LEAST_FOR_OUTCOME = 0.4, 0.5
#: A text is a blend of so many concepts, by a softmax over their cosines at this temperature.
_N_BLENDED, TEMPERATURE = 20, 0.06
#: How far a higher value is taken to mean more, with no labels and with labels that name no amount.
UNLABELLED, NO_AMOUNT = 0.8, 0.15
#: The weight of what such labels mean, as "Female" and "Excellent" do.
BY_MEANING = 3.3
#: The table is used if it knows this share of the candidates. It would favour a few unduly.
LEAST_KNOWN = 0.2
#: A blend is named after a concept only if that makes up this much of it. "Died" is a little of
#: every sort of death, and to name the nearest, after burns, would mislead.
_LEADING_SHARE, MIXTURE = 1 / 3, "a mixture"
_TEXTS_AT_ONCE = 1000
#: A wording whose vector is shipped.
_PROBE = "Age in years"

_LITTLE = re.compile(
    r"\b(no|not|never|none|nothing|false|untrue|disagree\w*|hardly|rarely|seldom|absent|negative"
    r"|unlikely|inaccurate|without|low|lowest|less|least|little|few|under|below|cannot|\w+n['’]t)\b",
    re.IGNORECASE,
)
_MUCH = re.compile(
    r"\b(yes|agree|true|present|positive|checked|always|often|every|daily|very|extremely|completely"
    r"|lot|great|high|highest|more|most|over|above|all|accurate|likely|severe)\b",
    re.IGNORECASE,
)
#: Words that say nothing of what was measured, though the text model finds them a neighbour.
_EMPTY = re.compile(
    r"the|and|for|with|case|class|col|column|event|feature|field|flag|group|item|label|level|marker"
    r"|number|outcome|question|response|result|score|site|status|target|total|type|value|var|variable"
)


@dataclass(frozen=True, eq=False)
class Matches:
    """What the table takes a cohort's variables to be. Those that match nothing are left out."""

    #: By variable: its row in the arrays.
    rows: Mapping[str, int]
    #: The concept that leads each one's blend, or MIXTURE.
    concepts: Sequence[str]
    loadings: NDArray[np.float32]
    #: The expected correlation with the outcome, if higher values of both mean more.
    correlations: NDArray[np.float64]
    #: From −1 to 1: whether they do, as far as the wording and the labels say.
    directions: NDArray[np.float64]
    outcome: str
    version: str

    def __deepcopy__(self, memo: object) -> Self:
        return self  # scikit-learn's clone would copy it for each resample.


def reads_concepts(encoder: Encoder) -> bool:
    """Whether it is the model that the table was embedded with, under any name."""
    if encoder.revision is None:
        return False
    ours, theirs = shipped_vectors()[key_of(_PROBE)], encoder.embed(_PROBE)[0]
    return ours.shape == theirs.shape and bool(ours @ theirs > 0.99)


def matches_in(
    table: Table,
    wording: Mapping[str, str],
    outcome_wording: Sequence[str] | str | None,
    encoder: EncoderSpec = None,
) -> Matches | None:
    """For a table's variables, by their answers' labels too. A genotype matches nothing."""
    names = [table.names[at] for at in np.flatnonzero(~table.genotype)]
    own = {name: wording[name] for name in names if name in wording}
    ends = {name: each for name in own if (each := _ends(table, name))}
    found = matches_of(own, outcome_wording, encoder, ends)
    return found if found and len(found.rows) >= LEAST_KNOWN * len(table.names) else None


def _ends(table: Table, name: str) -> Ends | None:
    labels = table.labels.get(name, {})
    codes = table.levels.get(name) or sorted(code for code in labels if not isinstance(code, str))
    if len(codes) < 2:
        return None
    low, high = (labels.get(code, code) for code in (codes[0], codes[-1]))
    texts = [each for each in (low, high) if isinstance(each, str) and not each.isdigit()]
    return (str(low), str(high)) if texts else None


def matches_of(
    wording: Mapping[str, str],
    outcome_wording: Sequence[str] | str | None,
    encoder: EncoderSpec = None,
    ends: Mapping[str, Ends] | None = None,
) -> Matches | None:
    """None if the table cannot be used, or has nothing to say of this outcome.

    >>> wording = {"age": "Age in years", "alb": "Serum albumin", "x": "1552325_at"}
    >>> found = matches_of(wording, "Died in hospital")
    >>> list(found.rows), np.sign(found.correlations * found.directions)
    (['age', 'alb'], array([ 1., -1.]))
    """
    wording = {name: text for name, text in wording.items() if is_text(text)}
    outcomes = texts_among(outcome_wording)
    if not (wording and outcomes and reads_concepts(loaded := load_encoder(encoder))):
        return None
    short = shortened(wording.values(), also=outcomes)
    variables = tuple(
        (name, short.get(text, text), (ends or {}).get(name)) for name, text in wording.items()
    )
    return _matches(variables, tuple(short.get(text, text) for text in outcomes), loaded)


@lru_cache(maxsize=2)
def _matches(
    variables: tuple[tuple[str, str, Ends | None], ...], outcomes: tuple[str, ...], encoder: Encoder
) -> Matches | None:
    """Kept, since an estimator is often fitted many times on the same questions."""
    index = _index(encoder)
    outcome = index.blend(outcomes, encoder, LEAST_FOR_OUTCOME)
    if not len(outcome.matched):
        return None
    found = index.blend([text for _, text, _ in variables], encoder, LEAST_COSINE)
    # The items of one scale may be worded either way.
    turns = np.sign(outcome.loadings @ outcome.loadings[0])
    correlations = (found.loadings @ (turns @ outcome.loadings) / len(turns)).astype(float)
    if np.count_nonzero(correlations) < 2:
        return None
    matched = [variables[at] for at in found.matched]
    return Matches(
        {name: row for row, (name, _, _) in enumerate(matched)},
        list(map(index.title, found.concepts, found.weights)),
        found.loadings,
        correlations,
        _directions([ends for _, _, ends in matched], found, index, encoder),
        index.title(outcome.concepts.ravel(), outcome.weights.ravel()),
        built_in_table().version,
    )


class _Blends(NamedTuple):
    #: The positions of the texts that match. The other arrays have a row for each.
    matched: NDArray[np.intp]
    #: The closest concepts and their weights, negative for one that runs against the closest.
    concepts: NDArray[np.intp]
    weights: NDArray[np.float64]
    loadings: NDArray[np.float32]
    #: From −1 to 1: whether the text is worded for less or for more of the blend.
    poles: NDArray[np.float64]


class _Index:
    """The table's wordings, arranged for matching."""

    def __init__(self, encoder: Encoder) -> None:
        table = built_in_table()
        self._concepts, self._loadings = table.concepts, table.loadings
        self._vectors = vectors = table.vectors(encoder)
        counts = np.array([(len(each.more), len(each.less)) for each in table.concepts])
        has_less = counts[:, 1] > 0
        starts = (np.cumsum(counts) - counts.ravel()).reshape(counts.shape)
        self._starts, self._counts = starts, counts
        sums = np.add.reduceat(np.vstack([vectors, 0 * vectors[:1]]), starts.ravel())
        more, less = sums[::2], sums[1::2] * has_less[:, None]
        self._centres = (more + less) / counts.sum(axis=1, keepdims=True).astype(np.float32)
        axes = more / counts[:, :1] - less / counts[:, 1:].clip(1)
        #: From less of each concept to more, where it has wordings for both.
        self.axes: Vectors = axes * has_less[:, None]
        self._fields = np.unique([each.field for each in table.concepts], return_inverse=True)[1]
        self._stems = _stems(" ".join(table.wordings))

    def blend(self, texts: Sequence[str], encoder: Encoder, least: float) -> _Blends:
        # The model finds a neighbour for a gene's name or a foreign sentence too, by its spelling.
        stems = [_stems(text) for text in texts]
        known = np.flatnonzero([not self._stems.isdisjoint(each) for each in stems])
        vectors = encoder.embed(texts[at] for at in known.tolist()).reshape(
            -1, self._vectors.shape[1]
        )
        parts = np.split(vectors, range(_TEXTS_AT_ONCE, len(vectors), _TEXTS_AT_ONCE))
        more, less = np.concatenate([self._cosines(each) for each in parts], axis=2).transpose(
            1, 2, 0
        )
        nearest = np.maximum(more, less)
        fits = (nearest + vectors @ self._centres.T) / (2 * TEMPERATURE)
        # "Depression" is one thing in a cardiogram and another in a survey.
        fields = np.bincount(self._fields[fits.argmax(axis=1)], minlength=self._fields.max() + 1)
        fits += np.log1p(fields)[self._fields]
        n_blended = min(_N_BLENDED, len(self._concepts))
        concepts = np.argpartition(-fits, n_blended - 1, axis=1)[:, :n_blended]
        rows = np.arange(len(known))[:, None]
        concepts = concepts[rows, np.argsort(-fits[rows, concepts], axis=1)]
        kept = nearest[rows, concepts].max(axis=1) >= least
        for row, at in enumerate(known):
            if len(stems[at]) == 1:  # So little text is trusted only if the concept has that word.
                kept[row] &= any(stems[at] <= self._stems_of(each) for each in concepts[row, :3])
        rows, concepts = rows[kept], concepts[kept]
        poles = np.tanh((more - less)[rows, concepts] / (2 * TEMPERATURE))
        loadings = self._loadings[concepts]
        # The model tells opposites apart poorly, so each is turned to agree with the first.
        turns = np.sign(np.vecdot(loadings, loadings[:, :1]))
        turns = np.where(turns == 0, poles * poles[:, :1], turns)
        weights = softmax(fits[rows, concepts], axis=1) * turns if len(rows) else turns
        blended = np.einsum("ij,ijk->ik", weights, loadings).astype(np.float32)
        return _Blends(known[kept], concepts, weights, blended, np.vecdot(weights, poles))

    def title(self, concepts: NDArray[np.intp], weights: NDArray[np.float64]) -> str:
        shares: dict[str, float] = {}
        for at, share in zip(concepts, np.abs(weights) / np.abs(weights).sum(), strict=True):
            name = self._concepts[at].name
            shares[name] = shares.get(name, 0) + share
        leader = max(shares, key=shares.__getitem__)
        return leader if shares[leader] >= _LEADING_SHARE else MIXTURE

    def _cosines(self, vectors: Vectors) -> Vectors:
        """Concepts by poles by texts: that of the nearest wording, or −1 if there is none."""
        cosines = self._vectors @ vectors.T
        nearest = np.full((*self._counts.shape, len(vectors)), -1, np.float32)
        for at in range(self._counts.max()):
            has = self._counts > at
            nearest[has] = np.maximum(nearest[has], cosines[self._starts[has] + at])
        return nearest

    def _stems_of(self, concept: int) -> set[str]:
        name, more, less, *_ = self._concepts[concept]
        return _stems(" ".join([name, *more, *less]))


_index = lru_cache(maxsize=1)(_Index)


def _stems(text: str) -> set[str]:
    """
    >>> sorted(_stems("Smoking status at HbA1c test 2"))
    ['hba1c', 'smok', 'test']
    """
    words = set(re.findall(r"[^\W\d_][^\W_]{2,}", text.lower()))
    return {word[:4] if word.isalpha() else word for word in words if not _EMPTY.fullmatch(word)}


def _directions(
    ends: Sequence[Ends | None], found: _Blends, index: _Index, encoder: Encoder
) -> NDArray[np.float64]:
    amounts = np.array(
        [np.sign(_amount(each[1]) - _amount(each[0])) if each else 0 for each in ends]
    )
    directions = found.poles * np.where(amounts, amounts, UNLABELLED)
    if named := {at: each for at, each in enumerate(ends) if each and not amounts[at]}:
        rows, (low, high) = list(named), map(encoder.embed, zip(*named.values(), strict=True))
        axes = np.einsum("ij,ijk->ik", found.weights[rows], index.axes[found.concepts[rows]])
        directions[rows] = NO_AMOUNT * found.poles[rows] + BY_MEANING * np.vecdot(high - low, axes)
    return np.asarray(directions.clip(-1, 1))


def _amount(label: str) -> int:
    """
    >>> [_amount(each) for each in ("Not very often", "Strongly agree", "Female")]
    [-1, 1, 0]
    """
    return -1 if _LITTLE.search(label) else 1 if _MUCH.search(label) else 0
