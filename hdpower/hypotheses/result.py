"""What a test of data returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Comparison:
    """Two of several groups, tested alone."""

    first: str
    second: str
    statistic: float
    pvalue: float
    adjusted: float
    """The p-value after the correction for the number of comparisons."""
    r2: float | None
    permutations: int = 0
    location_pvalue: float | None = None
    """As in `TestResult`, before any correction. So is `spread_pvalue`."""
    spread_pvalue: float | None = None


@dataclass(frozen=True)
class TestResult:
    """The observed statistic and its p-value. It unpacks as that pair."""

    __test__ = False  # Users' test suites import it, and it is not a test case.

    statistic: float
    pvalue: float
    permutations: int
    """The arrangements compared with the observed one."""
    exact: bool
    """Whether it is a permutation test that took all the arrangements that there are."""
    test: Mapping[str, Any]
    """The statistic's name and the options in use."""
    gamma: float | None
    """The bandwidth in use; in an independence test, that of X."""
    r2: float | None = None
    """The share of the total sum of squares that the groups or the outcome explain."""
    pairwise: tuple[Comparison, ...] = ()
    """Every two groups, or each group and the control, on request."""
    notes: tuple[str, ...] = ()
    """What may make the p-value mislead."""
    approximation: str | None = None
    """What the p-value rests on. It is None where the test holds its level at any sample size."""
    correction: str | None = None
    """The correction of the p-values under `pairwise`."""
    location_pvalue: float | None = None
    """Beside a PERMANOVA of groups, the p-value for equal centres that allows unequal spreads."""
    spread_pvalue: float | None = None
    """Beside a PERMANOVA of groups of three or more, PERMDISP's p-value for equal spreads."""
    spread_statistic: float | None = None
    """PERMDISP's F."""
    conclusion: str | None = None
    """What the p-values for location and spread show together, at the level 0.05."""

    def __iter__(self) -> Any:
        return iter((self.statistic, self.pvalue))


@dataclass(frozen=True)
class TermResult:
    """The test of one term of a formula."""

    term: str
    df: int
    statistic: float
    """The pseudo-F."""
    r2: float
    pvalue: float
    permutations: int
    varies: str | None
    """With clusters, whether the term is tested `between` them or `within` them."""
    approximation: str | None
    """As in `TestResult`."""


@dataclass(frozen=True)
class ModelResult:
    """The tests of a formula's terms."""

    rows: tuple[TermResult, ...]
    formula: str
    sequential: bool
    test: Mapping[str, Any]
    """The statistic's name and the options in use."""
    gamma: float | None
    """The bandwidth in use."""
    notes: tuple[str, ...] = ()
    """What may make the p-values mislead."""

    @property
    def terms(self) -> pd.DataFrame:
        """The rows as a table, with a column for each field of `TermResult`."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.rows))
