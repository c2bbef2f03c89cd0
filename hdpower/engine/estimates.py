"""Plans that estimate a row's power or the mean of its statistic, or list its trials."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from hdpower import theory
from hdpower.config.settings import enough_trials
from hdpower.config.study import Row, Study
from hdpower.engine.findings import Finding, Mean, Power, Solution, TrialResults
from hdpower.engine.intervals import Tally
from hdpower.engine.pilot_error import pilot_error
from hdpower.engine.runner import Plan

_FIRST_TRIALS_OF_A_PILOT = 200


def power(row: Row, most: int, precision: float | None) -> Plan[Power]:
    """The row's power from `most` trials, or from fewer once its interval has the `precision`."""
    if row.is_calculated:
        return _calculated(row)
    if row.cell.family.is_estimated and row.cell.family.has_effect(row.cell.size.d):
        return (yield from _with_pilot_error(row, most, precision))
    trials = most
    if precision:
        most = min(most, enough_trials(precision))
        trials = min(most, first_look(row, precision))
    while True:
        (ledger,) = yield [(row, trials)]
        tally = Tally.of(ledger.shares(trials, row.level))
        low, high = tally.interval
        if not precision or trials == most or high - low <= 2 * precision:
            break
        trials = min(most, next_look(trials, (high - low) / (2 * precision)))
    return Power(row, trials, tally.rejections, tally.power, low, high, ledger)


def _calculated(row: Row) -> Power:
    estimate = row.calculated_power("estimate")
    low, high = row.calculated_power("low"), row.calculated_power("high")
    return Power(row, 0, None, estimate, min(low, estimate), max(high, estimate))


def _with_pilot_error(row: Row, most: int, precision: float | None) -> Plan[Power]:
    """A pilot's power. Trials stop at the precision, or once the pilot's error dwarfs theirs."""
    trials = min(most, _FIRST_TRIALS_OF_A_PILOT)
    error = None
    while True:
        (ledger,) = yield [(row, trials)]
        tally = Tally.of(ledger.shares(trials, row.level))
        error = error or (yield from pilot_error(row, tally))
        assert error is not None
        is_precise = tally.interval[1] - tally.interval[0] <= 2 * (precision or 0)
        if trials == most or is_precise or trials >= error.enough_trials(tally.power):
            return Power(row, trials, tally.rejections, tally.power, *error.interval(tally))
        trials = min(most, 2 * trials)


def first_look(row: Row, precision: float) -> int:
    """The fewest trials at which a row may stop.

    A run of like outcomes gives a narrow interval by luck, and stopping on it biases the power:
    for single decisions by up to 1/trials, which is why a coarse precision starts no sooner than
    0.01 does. Shares are steadier, and the more so the more units there are.
    """
    at_one_percent = 400 if row.labellings == 1 else min(max(3200 // row.cell.design.size, 16), 64)
    return math.ceil(at_one_percent * max(0.01 / precision, 1))


def next_look(trials: int, too_wide: float) -> int:
    """The trials at the next look: nearly enough, and round, so that rows of a cell share them."""
    # At first an interval narrows faster than √trials, as the slopes of the controls are learnt.
    wanted = int(trials * min(too_wide ** (1.1 if trials < 64 else 1.8), 6))
    step = 1 << wanted.bit_length() - 5 if wanted > 128 else 4
    return (wanted // step + 1) * step


def statistic(row: Row, trials: int) -> Plan[Mean]:
    """The population values are those at the mean of the bandwidths in use."""
    subject = row.cell.family, row.test, row.cell.size.d
    mean = error = None
    if trials:
        (ledger,) = yield [(row, trials)]
        values, gammas = ledger.outcomes(trials).T
        mean = math.fsum(values) / trials
        if trials > 1:
            error = math.hypot(*(values - mean)) / math.sqrt(trials * (trials - 1))
        gamma = (
            None if math.isnan(gammas[0]) else gammas[0] + math.fsum(gammas - gammas[0]) / trials
        )
    else:
        gamma = theory.nominal_gamma(*subject)
    logs = theory.log_population(*subject, gamma), theory.log_paper(*subject, gamma)
    population, paper = (None if log is None else log / math.log(10) for log in logs)
    return Mean(row, gamma, trials, mean, error, population, paper)


def each_trial(row: Row, trials: int) -> Plan[TrialResults]:
    """The statistic and the p-value of each trial."""
    (ledger,) = yield [(row, trials)]
    return TrialResults(row, *ledger.outcomes(trials).T)


def caveats(study: Study, findings: Sequence[Finding]) -> Iterator[str]:
    """What a reader of the table would not expect."""
    powers = [found for found in findings if isinstance(found, Power)]
    searches = [found for found in findings if isinstance(found, Solution)]
    # No number of trials narrows a pilot's own error.
    widths = [p.power_high - p.power_low for p in powers if not p.row.cell.family.is_estimated]
    if study.precision and (wide := sum(width > 2 * study.precision for width in widths)):
        yield f"{wide:,} rows did not reach the precision within {study.trials:,} trials."
    for reason, rows in Counter(search.stopped for search in searches if search.stopped).items():
        yield f"{rows:,} of {len(findings):,} searches found no answer: {reason}"
    never_rejected = [power.row for power in powers if power.power == 0]
    never_rejected += [search.row for search in searches if search.best_power == 0]
    for row in never_rejected:
        size = row.cell.size
        distinct = row.test.arrangements(row.cell.design)
        if row.level and distinct * row.level < 2:
            yield (
                f"at n = {size.n} and m = {size.m}, {row.test.name} has only {distinct} "
                f"arrangements, and never rejected at level {row.level:g}. Use a larger n."
            )
            break
