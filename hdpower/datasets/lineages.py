"""Tables whose features are lineages, such as k__Bacteria|p__Firmicutes|c__Bacilli."""

import re
from collections.abc import Sequence

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError
from hdpower.files.choices import RANKS, Reading

_SEPARATOR = re.compile(r"\s*[;|]\s*")
_ROOT = re.compile(r"[dk]__")
_UNKNOWN = re.compile(r"(?i)unassigned|unclassified|unknown")
_DEPTHS = {letter: depth for depth, letter in enumerate("kpcofgst")} | {"d": 0}


def taxa_among(names: Sequence[str]) -> list[int]:
    """The places of the names that are taxa, or none if the table is not one of lineages."""
    roots = [k for k, name in enumerate(names) if _ROOT.match(name)]
    if len(roots) < 2 or not any(_SEPARATOR.search(names[k]) for k in roots):
        return []
    return [k for k, name in enumerate(names) if "__" in name or _UNKNOWN.match(name)]


def at_one_rank(
    values: Floats, names: list[str], reading: Reading
) -> tuple[Floats, list[str], str]:
    """The amounts and names of the taxa of one rank, by default the deepest, and that rank.

    A table of every rank, as MetaPhlAn's, holds them already. Any other is summed.
    Features that are not lineages, or that were listed, stay as they are.

    >>> names = ["k__B;p__F;c__A", "k__B;p__F;c__C", "k__B;p__G;__"]
    >>> at_one_rank(np.array([[1.0, 2.0, 4.0]]), names, Reading(rank="phylum"))
    (array([[3., 4.]]), ['k__B;p__F', 'k__B;p__G'], 'phylum')
    """
    rank = reading.rank
    if not taxa_among(names) or (reading.columns and not rank):
        if rank:
            raise InputError(
                "`rank` needs features named by lineage, as k__Bacteria;p__Firmicutes."
            )
        return values, names, ""
    lineages = [tuple(_SEPARATOR.split(name)) for name in names]
    depths = [_depths(lineage) for lineage in lineages]
    held = sorted({depth for each in depths for depth in each} & set(range(len(RANKS))))
    wanted = RANKS.index(rank.replace("domain", "kingdom")) if rank else held[-1]
    if wanted not in held:
        choices = ", ".join(RANKS[depth] for depth in held)
        raise InputError(f"its lineages have no `rank` {rank}. Choose from: {choices}.")
    if _has_every_rank(values, lineages):
        kept = [
            k for k, each in enumerate(depths) if each[-1] == wanted or _UNKNOWN.match(names[k])
        ]
        return values[:, kept], [names[k] for k in kept], RANKS[wanted]
    if not rank:
        return values, names, RANKS[wanted]
    members: dict[str, list[int]] = {}
    for k, (lineage, each) in enumerate(zip(lineages, depths, strict=True)):
        upper = lineage[: sum(depth <= wanted for depth in each)]
        members.setdefault(";".join(upper), []).append(k)
    sums = np.array([values[:, places].sum(axis=1) for places in members.values()]).T
    return sums, list(members), RANKS[wanted]


def _depths(lineage: tuple[str, ...]) -> list[int]:
    """The rank of each part, from its prefix. A part without one is a rank below the last."""
    depths = [-1]
    for part in lineage:
        depths.append(_DEPTHS.get(part[0], depths[-1] + 1) if part[1:3] == "__" else depths[-1] + 1)
    return depths[1:]


def _has_every_rank(values: Floats, lineages: list[tuple[str, ...]]) -> bool:
    """Whether most taxa have their parent in the table, and are always part of its amount."""
    places = {lineage: k for k, lineage in enumerate(lineages)}
    pairs = [(k, places[each[:-1]]) for k, each in enumerate(lineages) if each[:-1] in places]
    if 2 * len(pairs) < sum(len(lineage) > 1 for lineage in lineages):
        return False
    return all(np.all(values[:, k] <= 1.01 * values[:, parent]) for k, parent in pairs)
