"""What is tested in a data set: groups, a pairing of two variables, or each term of a formula."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hdpower.arrays import AnyArray, Floats, Integers
from hdpower.core.design import Design, Model
from hdpower.core.regression import fit_of, indicators
from hdpower.datasets.dataset import Column, Dataset
from hdpower.errors import InputError, quote, some, suggest
from hdpower.hypotheses.formula import Factor, name_of, terms_of
from hdpower.options import Option, Whole

_BLOCK = Option(None, Whole(1))
_MANY_LEVELS = 5


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A null hypothesis: its data, and a design that says what may be rearranged."""

    name: str
    data: tuple[Dataset, ...]
    """One data set or, in a test of independence, X and Y."""
    design: Design
    labels: tuple[str, ...] = ()
    """The name of each of the design's groups."""
    in_blocks: bool = False
    """Whether its units are runs of a series, which are only nearly independent."""


def hypotheses_of(
    x: Dataset,
    y: Dataset | None = None,
    *,
    formula: str = "",
    sequential: bool = False,
    block: Any = None,
    as_term: bool = False,
) -> tuple[Hypothesis, ...]:
    """The hypotheses of a data set, by the roles of its columns.

    A formula has one for each term. With y, the one hypothesis is of independence or, with
    covariates or `as_term`, that y's columns have no effect on x. Otherwise it is of x's groups.
    """
    length = None if block is None else _BLOCK.parse("block", block)
    if length and x.clusters:
        raise InputError("give clusters or a block, not both.")
    found: tuple[Hypothesis, ...]
    if formula:
        found = _of_formula(x, formula, sequential, length)
    elif y is None:
        found = (_of_groups(x, length),)
    elif as_term or x.reading.adjust:
        if y.distances:
            raise InputError(f"{y.source} holds distances, which cannot be a term of a model.")
        design = _design_of_term(x, replace(_model_of(x, _adjusted_for(x)), term=y.values), length)
        found = (Hypothesis(some(y.features) or y.source, (x,), design),)
    else:
        strata = _codes(x.strata, len(x))
        design = Design.of_pairing(len(x))
        if x.strata or x.clusters or length:
            design = Design.of_rows(len(x), None, strata, _units(x, strata, length))
        found = (Hypothesis("independence", (x, y), design),)
    return tuple(replace(each, in_blocks=True) for each in found) if length else found


def term_named(hypotheses: Sequence[Hypothesis], name: str) -> Hypothesis:
    """The hypothesis of one term of a formula. Its factors may come in any order."""
    wanted = set(name.replace("`", "").replace(" ", "").split(":"))
    for hypothesis in hypotheses:
        if set(hypothesis.name.replace(" ", "").split(":")) == wanted:
            return hypothesis
    advice = suggest(name, [hypothesis.name for hypothesis in hypotheses])
    raise InputError(f"the formula has no term {quote(name)}. {advice}", "term")


def groups_of(data: Dataset) -> tuple[tuple[str, ...], Integers]:
    """The groups' labels, as listed or else as they appear, and the number of each row's group."""
    column = data.groups
    assert column is not None
    listed = [label for label in data.reading.groups if label in column.levels]
    labels = tuple(dict.fromkeys([*listed, *column.levels]))
    groups = column.codes
    if listed:
        groups = np.array([labels.index(label) for label in column.levels])[groups]
    if len(labels) < 2:
        raise InputError(f"every row of {data.source} is in the group {labels[0]!r}.")
    is_sparse = len(labels) >= _MANY_LEVELS and np.bincount(groups).min() == 1
    if is_sparse and column.numbers is not None and not listed:
        name = data.reading.group
        raise InputError(
            f"{name!r} has {len(labels):,} different numbers in {len(data):,} rows, so it looks "
            f"like a measurement. Test its slope with `hdpower test model --formula {name}` "
            f"(model_test). If the numbers are labels, write C({name}) there."
        )
    return labels, groups


def covariates_of(data: Dataset) -> Model | None:
    """The model of what a data set is adjusted for, if anything."""
    return _model_of(data, _adjusted_for(data)) if data.reading.adjust else None


def numeric_covariates(data: Dataset, formula: str) -> list[str]:
    """The columns of `adjust` and of any formula that enter as numbers rather than as labels."""
    terms = _adjusted_for(data) + (terms_of(formula) if formula else [])
    factors = tuple(dict.fromkeys(factor for term in terms for factor in term))
    return [factor.column for factor in factors if factor not in _labels_in(data, factors)]


def _of_groups(data: Dataset, block: int | None) -> Hypothesis:
    (labels, groups) = groups_of(data)
    rows = len(data)
    model = covariates_of(data)
    is_plain = not (data.strata or data.clusters or data.paired or block or model)
    if is_plain and (groups[1:] >= groups[:-1]).all():
        design = Design.of_groups(np.bincount(groups).tolist())
        return Hypothesis(data.reading.group, (data,), design, labels)
    strata = _codes(data.strata, rows)
    half = rows // 2
    units = _units(data, strata * rows + groups, block)
    if data.clusters and (data.paired or np.array_equal(data.clusters.codes, strata)):
        strata = data.clusters.codes  # Each subject has one cluster of rows in each group.
        units = strata * rows + groups
    elif data.paired:
        if not np.array_equal(strata[:half], strata[half:]):
            raise InputError("the two rows of a pair are in different strata.")
        strata = np.tile(np.arange(half) if units is None else units[:half], 2)
    elif data.clusters and data.groups and not data.clusters.is_nested_in(data.groups):
        raise InputError(_spanning(data, data.clusters, groups))
    design = Design.of_rows(rows, groups, strata, units, model)
    hypothesis = Hypothesis(data.reading.group, (data,), design, labels)
    if (model or design.confounded) and not fit_of(design).df.any():
        cause = f"aliased with the covariates ({some(data.reading.adjust)})"
        if design.counts.max(axis=1).sum() == design.size:
            cause = "confounded with the strata, each of which holds only one group"
        raise InputError(f"the groups are {cause}, so their effect cannot be tested.")
    return hypothesis


def _spanning(data: Dataset, clusters: Column, groups: Integers) -> str:
    """The message for a cluster in two groups, which has two quite different readings."""
    firsts = np.unique(clusters.codes, return_index=True)[1]
    label = clusters.labels[np.argmax(groups != groups[firsts][clusters.codes])]
    group, cluster = data.reading.group, data.reading.cluster
    example = "" if data.parts else f", as `--cluster {group}:{cluster}` does"
    return (
        f"the cluster {quote(label)} has rows in more than one group. If the numbering starts "
        f"again in each group, give each cluster a label of its own{example}. Only if it is the "
        "very same subject in each group, give that column as the strata too."
    )


def _of_formula(
    data: Dataset, formula: str, sequential: bool, block: int | None
) -> tuple[Hypothesis, ...]:
    terms = terms_of(formula)
    hypotheses = []
    for place, term in enumerate(terms):
        before = terms[:place] if sequential else [a for a in terms if not set(term) <= set(a)]
        others = [other for other in terms if other != term and other not in before]
        before = [*_adjusted_for(data), *before]
        model = replace(
            _model_of(data, before),
            term=_columns(data, term),
            others=_model_of(data, others).covariates,
            is_interaction=len(term) > 1 and all((factor,) in terms for factor in term),
        )
        hypothesis = Hypothesis(name_of(term), (data,), _design_of_term(data, model, block))
        if not fit_of(hypothesis.design).df.any():
            raise InputError(_aliasing(data, term, before), "formula")
        hypotheses.append(hypothesis)
    return tuple(hypotheses)


def _aliasing(data: Dataset, term: tuple[Factor, ...], before: list[tuple[Factor, ...]]) -> str:
    """The message for a term of which nothing is left, with what took it."""

    def is_lost(terms: list[tuple[Factor, ...]], strata: Column | None) -> bool:
        model = replace(_model_of(data, terms), term=_columns(data, term))
        return not fit_of(Design(_codes(strata, len(data)), model=model)).df.any()

    subject = f"the term {name_of(term)!r}"
    if is_lost([], None):
        return f"{subject} has one value in all rows. Remove it."
    if not is_lost(before, None):
        return (
            f"{subject} is confounded with the strata ({data.reading.strata}), so its effect "
            "cannot be told from theirs. If it is a trait of subjects, name them as the cluster."
        )
    for other in before[::-1]:
        if is_lost(fewer := [each for each in before if each != other], None):
            before = fewer
    return (
        f"{subject} is aliased with {some(list(map(name_of, before)))}, so its effect cannot be "
        "told from theirs. Remove a term or, if it lies between subjects, name them as the cluster."
    )


def _design_of_term(data: Dataset, model: Model, block: int | None) -> Design:
    strata = _codes(data.strata, len(data))
    design = Design.of_rows(len(data), None, None, _units(data, strata, block), model)
    if design.units is None:
        return replace(design, strata=strata.astype(np.int32))
    # Signs move no rows, so strata are covariates like any other, and may cut across clusters.
    covariates = np.hstack([model.covariates, indicators(strata)])
    return replace(design, model=replace(model, covariates=covariates))


def _adjusted_for(data: Dataset) -> list[tuple[Factor, ...]]:
    return [(Factor(name),) for name in data.reading.adjust]


def _model_of(data: Dataset, terms: Sequence[tuple[Factor, ...]]) -> Model:
    """The model that has these terms as its covariates."""
    blocks = [_columns(data, term) for term in terms]
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)]).tolist()
    numeric = [at for at, term in zip(starts, terms, strict=False) if not _labels_in(data, term)]
    return Model(np.hstack([np.empty((len(data), 0)), *blocks]), tuple(numeric))


def _labels_in(data: Dataset, term: tuple[Factor, ...]) -> list[Factor]:
    return [each for each in term if each.as_labels or data.obs[each.column].numbers is None]


def _columns(data: Dataset, term: tuple[Factor, ...]) -> Floats:
    """An indicator for each combination of the term's labels, times the product of its numbers."""
    labels = _labels_in(data, term)
    columns = np.ones((len(data), 1))
    if labels:
        columns = indicators(Column.combining(data.obs[each.column] for each in labels).codes)
    for factor in term:
        if factor not in labels:
            numbers = np.reshape(np.asarray(data.obs[factor.column].numbers), (-1, 1))
            # A power of two changes no digit, and keeps squares and cubes within range.
            columns = columns * np.ldexp(numbers, -np.frexp(np.abs(numbers).max())[1])
    return columns


def _codes(column: Column | None, rows: int) -> Integers:
    return np.zeros(rows, np.int32) if column is None else column.codes


def _units(data: Dataset, cells: Integers, block: int | None) -> AnyArray | None:
    """The cluster or the block of each row, if any. A block lies within one cell of the design."""
    if block is None:
        return data.clusters.labels.astype(str) if data.clusters else None
    seen = dict[int, int]()
    numbers = dict[tuple[int, int], int]()
    blocks = []
    for cell in cells.tolist():
        seen[cell] = seen.get(cell, -1) + 1
        blocks.append(numbers.setdefault((cell, seen[cell] // block), len(numbers)))
    return np.array(blocks)
