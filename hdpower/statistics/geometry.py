"""The options that choose a kernel or a metric, which several tests share."""

from dataclasses import dataclass
from functools import cached_property

from hdpower.arrays import Floats
from hdpower.core.arrangements import Randomness
from hdpower.core.bandwidths import MEDIAN, Bandwidth, BandwidthRule
from hdpower.core.data import Needs, Sample
from hdpower.core.matrix import Matrix
from hdpower.core.metric import METRICS, PRECOMPUTED
from hdpower.core.semimetrics import KERNELS, Semimetric
from hdpower.options import Choice, Number, option

PLAIN_METRIC = Choice(*METRICS, PRECOMPUTED)
_ANY_METRIC = Choice(*PLAIN_METRIC.names, *KERNELS)


def metric_option() -> str:
    return option("euclidean", PLAIN_METRIC, "the distance")


def kernel_option() -> str:
    return option("gaussian", Choice(*KERNELS), "`distance` takes a metric and an exponent")


def kernel_metric_option() -> str:
    return option("", _ANY_METRIC, "the distance within the kernel; by default the kernel's own")


def y_metric_option() -> str:
    return option("", PLAIN_METRIC, "the distance between rows of Y, if it differs from X's")


def estimator_option() -> str:
    return option("unbiased", Choice("unbiased", "biased"), "the U-statistic, or the V-statistic")


def needs_of(*metrics: str) -> Needs:
    """The needs of a test that reads only distances."""
    return Needs(frozenset(metrics), rotation_invariant=set(metrics) == {"euclidean"})


@dataclass(frozen=True)
class Geometry:
    """The semimetric of a test. One that has a `kernel` or a `y_metric` declares that option."""

    metric: str = option(
        "euclidean", _ANY_METRIC, "the distance; a kernel's name means k(x,x) + k(y,y) − 2k(x,y)"
    )
    exponent: float = option(1.0, Number(0.01, 2), "the power of the distance")
    bandwidth: Bandwidth = option(MEDIAN, BandwidthRule(), "the kernel's γ")  # noqa: RUF009

    kernel = "distance"
    y_metric = ""

    def __post_init__(self) -> None:
        if self.kernel == "distance" and not self.metric:
            object.__setattr__(self, "metric", "euclidean")
        # Only the V-statistic is positive, as a gamma law is.
        if getattr(self, "calibration", "") == "gamma":
            object.__setattr__(self, "estimator", "biased")

    def _semimetric_of(self, metric: str) -> Semimetric:
        if self.kernel == "distance":
            return Semimetric.named(metric, self.exponent, self.bandwidth)
        return Semimetric.named(self.kernel, 1, self.bandwidth, "" if metric in KERNELS else metric)

    @cached_property
    def semimetric(self) -> Semimetric:
        return self._semimetric_of(self.metric)

    @cached_property
    def _of_x_and_y(self) -> tuple[Semimetric, Semimetric]:
        return self.semimetric, self._semimetric_of(self.y_metric or self.metric)

    def needs(self) -> Needs:
        x, y = self._of_x_and_y
        return needs_of(*x.metrics, *y.metrics)

    def matrices(self, sample: Sample, randomness: Randomness) -> list[Matrix]:
        return list(map(Semimetric.matrix, self._of_x_and_y, sample.variables, strict=False))

    def gammas(self, sample: Sample, randomness: Randomness) -> Floats | None:
        return self.semimetric.gammas(sample.variables[0])

    def unused(self) -> set[str]:
        names_kernel = self.metric in KERNELS.keys() - {"distance"}
        is_unused: dict[str, bool] = {
            "bandwidth": self.semimetric.bandwidth is None,
            "exponent": self.kernel != "distance" or names_kernel,
            "metric": self.kernel != "distance" and self.metric in KERNELS,
        }
        return {key for key in is_unused if is_unused[key]}

    def implied(self) -> set[str]:
        is_own = self.kernel != "distance" and self.metric == KERNELS[self.kernel].metric
        return {"metric"} if is_own else set()


@dataclass(frozen=True)
class OnKernel(Geometry):
    """The options of a test that is stated for a kernel, and not for a distance."""

    metric: str = kernel_metric_option()
    kernel: str = kernel_option()
