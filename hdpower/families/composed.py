"""Groups whose law and whose difference are put together in a config."""

import dataclasses
import functools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hdpower.arrays import Floats
from hdpower.errors import InputError
from hdpower.families import divergences
from hdpower.families.composition import CORRELATED, DF, LAWS, WITH_DF, Composition
from hdpower.families.contrast import Contrast
from hdpower.families.drawing import Contrasted
from hdpower.families.family import FAMILIES, Block, Effect, Size
from hdpower.families.laws import Law, is_radial
from hdpower.families.mixtures import Component, draw_mixture, log_mixture
from hdpower.families.product import check_count, count_of
from hdpower.options import POSITIVE, Choice, CountOrAll, Number, option

_EFFECTS = ("shift", "scale", "correlation_shift", "contamination")


@FAMILIES.register("composed", "two_sample")
@dataclass(frozen=True)
class Composed(Contrasted, Composition):
    """X = Lu and Y = shift + scale·L'u', from a law, a covariance LL' and what differs in Y."""

    shift: float = option(0.0, Number(), "what is added to each affected coordinate of Y")
    scale: float = option(1.0, POSITIVE, "what multiplies each affected coordinate of Y")
    y_law: str | None = option(None, Choice(*LAWS), "the law of Y's affected coordinates")
    y_df: float | None = option(None, DF, "its degrees of freedom; by default df")
    coordinates: int | str = option("all", CountOrAll(), "how many coordinates are affected")
    correlation_shift: float = option(0.0, Number(-2, 2), "what is added to Y's correlation")
    contamination: float = option(
        1.0, Number(0, 1), "the chance that a row of Y has these differences, and not X's law"
    )
    copula: str = option(
        "none",
        Choice("none", "gaussian"),
        "with gaussian, each coordinate has the law, and Σ is that of their normal scores",
    )
    mixture: float | None = option(
        None, Number(0, 1), "the chance that a row of either group has `mixture_law`, not `law`"
    )
    mixture_law: str | None = option(None, Choice(*LAWS), "the second law of a mixture")
    mixture_df: float | None = option(None, DF, "its degrees of freedom; by default df")
    kl_sets: str = option("shift", Choice(*_EFFECTS), "the effect that `kl` stands for")

    effect_key = "shift"

    def __post_init__(self) -> None:
        object.__setattr__(self, "effect_key", self.kl_sets)
        object.__setattr__(self, "draws_stacks", not self.draws_whole_rows)
        spherical = self.covariance == "identity" and self.law in ("normal", "multivariate_t")
        object.__setattr__(self, "reducible", spherical and not self.mixture)

    def unused(self) -> dict[str, str]:
        others = {"y_df": self.y_law or self.law, "mixture_df": self.mixture_law or self.law}
        take_df = [law for key, law in others.items() if getattr(self, key) is None]
        unused = self.unused_parts(self.law, *take_df)
        unused |= {key: f"with the law {law}" for key, law in others.items() if law not in WITH_DF}
        if "correlation" in unused:
            unused["correlation_shift"] = unused["copula"] = unused["correlation"]
        if not self.mixture_law:
            unused["mixture_df"] = "without a mixture"
        return unused

    def settings(self) -> dict[str, Any]:
        unsaid = ("kl_sets", "copula") if self.copula == "none" else ("kl_sets",)
        return {key: value for key, value in super().settings().items() if key not in unsaid}

    def effect(self, key: str) -> Effect | None:
        low, high = (end - self.correlation for end in self.correlations())
        effects = {
            "shift": Effect(0.0, math.copysign(math.inf, self.shift)),
            "scale": Effect(1.0, math.inf if self.scale >= 1 else 0.0),
            "correlation_shift": Effect(0.0, high if self.correlation_shift >= 0 else low),
            "contamination": Effect(0.0, 1.0),
        }
        return None if key in self.unused() else effects.get(key)

    def own_effect(self) -> Effect:
        if not (effect := self.effect(self.kl_sets)):
            why = self.unused()[self.kl_sets]
            raise InputError(f"kl_sets: {self.kl_sets} has no effect {why}.", "kl_sets")
        return effect

    def of_y_alone(self) -> Collection[str]:
        return *_EFFECTS, "y_law", "y_df", "coordinates"

    def has_effect(self, d: int) -> bool:
        return not _contrast(self, d).is_null

    def oracle_alternative(self, d: int) -> Self:
        if self.has_effect(d):
            return self
        some = self.with_value("contamination", self.contamination or 0.5)
        return some if some.has_effect(d) else some.with_effect(some.own_effect().at(1.0))

    def check(self, size: Size) -> None:
        check_count("coordinates", self.coordinates, size.d)
        self.check_covariance(size.d, self.correlation, "correlation")
        self.check_covariance(size.d, self.y_correlation, "correlation_shift")
        self.own_effect()
        super().check(size)
        self._check_copula_and_mixture()
        (law, _), (y_law, _) = self.laws()
        if law == y_law:
            return
        key = "y_law" if self.y_law else "y_df"
        radial = is_radial(law) or is_radial(y_law)
        if self.mixture is not None:
            raise InputError(f"both groups have the laws of a mixture, so remove {key}.", key)
        mixes = radial or self.covariance not in ("identity", "power_law")
        if mixes and count_of(self.coordinates, size.d) < size.d:
            raise InputError(f"here the coordinates are dependent, so {key} needs them all.", key)
        if radial and self.pair_correlation is not None:
            raise InputError("a pair shares one multivariate t, so Y cannot have its own law.", key)

    def _check_copula_and_mixture(self) -> None:
        if (self.mixture is None) != (self.mixture_law is None):
            key = "mixture" if self.mixture_law is None else "mixture_law"
            raise InputError("a mixture needs both mixture and mixture_law. Add the other.", key)
        if self.mixture_law:
            self.scaled_law(self.mixture_law, self.mixture_df or self.df)
        if self.copula != "none" and "multivariate_t" in (self.law, self.y_law, self.mixture_law):
            raise InputError("multivariate_t has a copula of its own. Use student.", "copula")
        if self.draws_whole_rows and self.layout(Size(1, 1, 1)).set_size > 1:
            key = "mixture" if self.mixture else "copula"
            raise InputError(f"{key} needs independent rows, not pairs or clusters.", key)

    @property
    def has_copula(self) -> bool:
        """Whether a copula makes its law differ from that of Lu."""
        is_normal = {self.law, self.y_law, self.mixture_law} <= {"normal", None}
        return self.copula != "none" and self.covariance in CORRELATED and not is_normal

    @property
    def draws_whole_rows(self) -> bool:
        """Whether it is drawn as a mixture of components, and not from its contrast."""
        return self.has_copula or bool(self.mixture)

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        if not self.draws_whole_rows:
            return super().draw(rng, size, reduced)
        columns = self._whole_rows(rng, size, null=False)
        return iter([Block((columns.T,), functools.partial(self._log_ratios, columns))])

    def oracle_ratios(self, rng: np.random.Generator, size: Size, null: bool) -> Floats:
        if not self.draws_whole_rows:
            return super().oracle_ratios(rng, size, null)
        return self._log_ratios(self._whole_rows(rng, size, null))

    def _whole_rows(self, rng: np.random.Generator, size: Size, null: bool) -> Floats:
        of_x, of_y = _components(self, size.d)
        x = draw_mixture(of_x, rng, size.n)
        y = draw_mixture(of_x if null else of_y, rng, self.layout(size).rows - size.n)
        return np.hstack([x, y])

    def _log_ratios(self, columns: Floats) -> Floats:
        of_x, of_y = _components(self, len(columns))
        ratios = np.zeros((self.groups or 2, columns.shape[1]))
        ratios[0] = log_mixture(of_x, columns) - log_mixture(of_y, columns)
        return ratios

    def drawn_columns(self, size: Size, reduced: bool, signal_only: bool) -> int:
        if self.draws_whole_rows:
            return size.d
        return super().drawn_columns(size, reduced, signal_only)

    def held_bytes(self, size: Size) -> float:
        rows = self.layout(size).rows if self.draws_whole_rows else 0
        return 3 * self.factor_bytes(size.d) + 64 * rows * size.d

    def divergence(self, d: int) -> float | None:
        if not self.draws_whole_rows or not self.has_effect(d):
            return _divergence(self, d)
        of_x, of_y = self.laws()
        if self.mixture or (self.shift, self.scale, of_y) != (0, 1, of_x):
            return None
        # Only the copula differs, and a map of each coordinate keeps the divergence of the scores.
        return _divergence(dataclasses.replace(self, law="normal", y_law=None), d)

    @property
    def y_correlation(self) -> float:
        return self.correlation + self.correlation_shift

    def laws(self) -> tuple[tuple[Law, float], tuple[Law, float]]:
        """The laws of X and Y, each with its multiplier."""
        of_y = self.scaled_law(self.y_law or self.law, self.y_df or self.df)
        return self.scaled_law(self.law, self.df), of_y

    def contrast(self, d: int) -> Contrast:
        return _contrast(self, d)


@functools.lru_cache(maxsize=4)
def _contrast(family: Composed, d: int) -> Contrast:
    (law, sigma), (y_law, y_sigma) = family.laws()
    count = count_of(family.coordinates, d)
    factor = family.factor(d, family.correlation)
    shift = family.shift / sigma
    scale = family.scale * (y_sigma / sigma)
    plain = Contrast(d, count, shift, scale, law, y_law, sigma, factor, share=family.contamination)
    if factor is None:
        return plain
    affected = np.arange(d) < count
    shifts: Floats = np.where(affected, shift, 0.0)
    moved = family.correlation_shift != 0 and not factor.is_diagonal
    if moved or (scale != 1 and count < d and not factor.is_diagonal):
        changes: dict[str, Any] = {"shift": shifts, "scale": np.where(affected, scale, 1.0)}
        changed_factor = family.factor(d, family.y_correlation)
        return dataclasses.replace(plain, width=d, changed_factor=changed_factor, **changes)
    # The covariance keeps its shape, so that Y can be changed before the factor is applied.
    shifts = factor.inverse.times(shifts[:, None])[:, 0]
    width = int(np.flatnonzero(shifts).max(initial=count - 1)) + 1
    return dataclasses.replace(plain, width=width, shift=shifts[:width])


@functools.lru_cache(maxsize=4)
def _components(family: Composed, d: int) -> tuple[list[Component], list[Component]]:
    """The laws of X and of Y, as mixtures."""
    affected = np.arange(d)[:, None] < count_of(family.coordinates, d)

    def mixture(weight: float, first: tuple[Law, float], changed: bool) -> list[Component]:
        share = family.mixture or 0
        second = family.scaled_law(family.mixture_law or family.law, family.mixture_df or family.df)
        factor = family.factor(d, family.y_correlation if changed else family.correlation)
        shift = np.where(affected & changed, family.shift, 0.0)
        scale = np.where(affected & changed, family.scale, 1.0)
        return [
            Component(weight * part, law, factor, family.has_copula, shift, sigma * scale)
            for part, (law, sigma) in ((1 - share, first), (share, second))
            if weight * part > 0
        ]

    of_x, of_y = family.laws()
    unchanged = mixture(1 - family.contamination, of_x, False)
    return mixture(1, of_x, False), unchanged + mixture(family.contamination, of_y, True)


@functools.lru_cache(maxsize=1024)
def _divergence(family: Composed, d: int) -> float | None:
    return divergences.divergence(_contrast(family, d))
