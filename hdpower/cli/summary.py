"""A few lines that show a table in a terminal."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hdpower.engine.table import Table

Record = Mapping[str, Any]
_MOST_LINES, _MOST_DIMENSIONS = 24, 7


def summary(table: Table, solved: frozenset[str], folder: Path | None) -> str:
    lines = _answers(table, solved) if table.name == "solve" else _against_d(table)
    if len(lines) > _MOST_LINES + 1:
        lines[_MOST_LINES:] = [[f"... and {len(lines) - _MOST_LINES:,} more"]]
    widths = [max(len(line[k]) for line in lines if len(line) > k) for k in range(len(lines[0]))]
    text = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join([*text, f"Wrote {Path(folder or '') / table.name}.csv\n"])


def _against_d(table: Table) -> list[list[str]]:
    """One line for each curve, at a spread of its dimensions."""
    dimensions = sorted({record["d"] for record in table.records})
    last = len(dimensions) - 1
    shown = sorted({dimensions[round(last * k / 6)] for k in range(_MOST_DIMENSIONS)})
    key, heading, form = ("power", "power", "{:.3f}")
    if table.name == "statistic":
        key, heading, form = ("log10_population", "log10 population", "{:.4g}")
        if all(record[key] is None for record in table.records):
            key, heading = "mean", "mean"
    curves: dict[str, dict[int, Any]] = {}
    for name, record in zip(_names(table, frozenset("d")), table.records, strict=True):
        curves.setdefault(name, {})[record["d"]] = record[key]
    return [[f"{heading} at d =", *map(str, shown)]] + [
        [name, *("-" if curve.get(d) is None else form.format(curve[d]) for d in shown)]
        for name, curve in curves.items()
    ]


def _answers(table: Table, solved: frozenset[str]) -> list[list[str]]:
    key, target = table.records[0]["solved_for"], table.records[0]["target_power"]
    lines = [["", f"{key} for power {target:g}", "95% interval"]]
    for name, record in zip(_names(table, solved), table.records, strict=True):
        estimate, low, high = (_short(record[f"estimate{end}"]) for end in ("", "_low", "_high"))
        estimate += f" (m = {record['m']})" * (key == "n" and record["m"] != record["n"])
        if record["status"] == "reached":
            lines.append([name, estimate, f"{low} to {high}"])
        elif record["status"] == "exceeded":
            lines.append([name, estimate, "(the least that was tried is enough)"])
        else:
            where = _short(record.get(key, record["divergence"]))
            best = f"{record['best_power']:.2f} at {key} = {where}"
            lines.append([name, "unreachable", f"(best power {best})"])
    return lines


def _names(table: Table, hidden: frozenset[str]) -> Iterator[str]:
    """For each record, the few settings that tell it from the others."""
    first_of_test = table.columns.index("statistic")
    of_test = table.columns[first_of_test : table.settings]
    of_cell = ["divergence", "m", *table.columns[1:first_of_test], "family"]
    kept = [key for key in dict.fromkeys(of_cell) if key not in hidden or key == "d"]
    distinct = _distinct(table.records, [*kept, *of_test])
    # Of columns that follow each other, such as an effect and its divergence, the steadiest stays.
    for key in sorted(kept, key=lambda key: -_distinct(table.records, [key])):
        fewer = [other for other in kept if other != key]
        same = _distinct(table.records, [*fewer, *of_test]) == distinct
        if same and (key != "d" or _distinct(table.records, [key]) == 1):
            kept = fewer
    kinds: dict[str, list[Record]] = {}
    for record in table.records:
        kinds.setdefault(record["statistic"], []).append(record)
    options = [key for key in of_test if key not in ("label", "alternative")]
    varied = {
        name: [key for key in options if _distinct(records, [key]) > 1]
        for name, records in kinds.items()
    }
    for record in table.records:
        keys = [key for key in kept if key not in hidden] + varied[record["statistic"]]
        words = [f"{key}={_short(record[key])}" for key in keys if record.get(key) is not None]
        yield " ".join(
            filter(None, [record["alternative"], record["label"] or record["statistic"], *words])
        )


def _distinct(records: Iterable[Record], keys: list[str]) -> int:
    return len({tuple(map(record.get, keys)) for record in records})


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
