"""A table of entries as Markdown or as LaTeX."""

import itertools
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hdpower.report.markup import for_latex, for_markdown, joined

# What LaTeX fits on a page in small type, in characters.
_PAGE_WIDTH = 76
_PAGE_LINES = 36
_PADDING = 2.6


@dataclass(frozen=True)
class Entry:
    """One cell of a printed table."""

    text: str = ""
    interval: str = ""
    bold: bool = False


@dataclass(frozen=True)
class Printout:
    """A table whose first `keys` columns name its rows. A header's parts run from the outermost."""

    headers: Sequence[tuple[str, ...]]
    body: Sequence[Sequence[Entry]]
    keys: int
    heading: str = ""
    caption: str = ""

    def with_columns(self, columns: Sequence[int]) -> Printout:
        """The table with only its keys and these columns."""
        kept = [*range(self.keys), *columns]
        body = [[row[k] for k in kept] for row in self.body]
        return replace(self, headers=[self.headers[k] for k in kept], body=body)


def markdown(printout: Printout) -> str:
    def cell(entry: Entry) -> str:
        text = f"**{for_markdown(entry.text)}**" if entry.bold else for_markdown(entry.text)
        return f"{text} {for_markdown(entry.interval)}".strip()

    header = [for_markdown(joined(", ", *parts)) for parts in printout.headers]
    header, *body = _aligned([header, *(list(map(cell, n)) for n in printout.body)], printout.keys)
    rule = [
        ":".ljust(len(text), "-") if k < printout.keys else ":".rjust(len(text), "-")
        for k, text in enumerate(header)
    ]
    lines = [f"| {' | '.join(line)} |" for line in (header, rule, *body)]
    heading, caption = for_markdown(printout.heading), for_markdown(printout.caption)
    return "\n".join([f"**{heading}**", "", *lines, "", caption, ""])


def _aligned(cells: Sequence[Sequence[str]], keys: int) -> list[list[str]]:
    """Cells padded so that the source is readable too."""
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    return [
        [(str.ljust if k < keys else str.rjust)(text, widths[k]) for k, text in enumerate(line)]
        for line in cells
    ]


def latex(printout: Printout) -> str:
    """Floats that fit a page. A wide table gets its intervals under their values, or is split."""
    tight = sum(_widths(printout, tight=False)) > _PAGE_WIDTH
    splits = [_fitting_the_width(choice, tight) for choice in (printout, _naming_once(printout))]
    has_two_lines = tight and any(entry.interval for row in printout.body for entry in row)
    most_rows = _PAGE_LINES // 2 if has_two_lines else _PAGE_LINES
    parts = [
        replace(part, body=rows)
        for part in min(splits, key=len)
        for rows in itertools.batched(part.body, most_rows, strict=False)
    ]
    parts_a_page = max(most_rows // (len(parts[0].body) + 2), 1)
    spacing = "\\setlength{\\tabcolsep}{4pt}\n" if tight else ""
    floats: list[str] = []
    for page in itertools.batched(parts, parts_a_page, strict=False):
        heading = f"{printout.heading} (continued)" if floats else printout.heading
        caption = for_latex(f"{heading}. {printout.caption}")
        body = "".join(f"\\par\\medskip\n{_tabular(part, tight)}\n" for part in page)
        floats.append(
            "\\begin{table}[htbp] % needs \\usepackage{booktabs}\n\\centering\\small\n"
            f"{spacing}\\caption{{{caption}}}\n{body}\\end{{table}}\n"
        )
    return "\n".join(floats)


def _naming_once(printout: Printout) -> Printout:
    """Headers such as "d = 10" and "d = 100" become "10" and "100", under one "d"."""
    keys, tops = printout.headers[: printout.keys], printout.headers[printout.keys :]
    split = [parts[-1].partition(" = ") for parts in tops]
    if len({(name, sign) for name, sign, _ in split}) > 1 or not split[0][1]:
        return printout
    short = [(*parts[:-1], name, text) for parts, (name, _, text) in zip(tops, split, strict=True)]
    return replace(printout, headers=[*keys, *short])


def _header_lines(text: str, tight: bool) -> list[str]:
    narrow = text.replace(" = ", "\xa0=\xa0")
    lines = textwrap.wrap(narrow, 14, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\xa0=\xa0", " = ") for line in lines] if tight and lines else [text]


def _widths(printout: Printout, tight: bool) -> list[float]:
    def width(entry: Entry) -> float:
        if tight:
            return max(len(entry.text), 0.75 * len(entry.interval))
        return len(entry.text) + 0.9 * len(entry.interval)

    headers = (_header_lines(parts[-1], tight) for parts in printout.headers)
    return [
        max(*map(len, header), *map(width, column)) + _PADDING * (2 / 3 if tight else 1)
        for header, column in zip(headers, zip(*printout.body, strict=True), strict=True)
    ]


def _fitting_the_width(printout: Printout, tight: bool) -> list[Printout]:
    """The table in parts that each fit the page, and repeat the keys."""
    widths = _widths(printout, tight)
    room = _PAGE_WIDTH - sum(widths[: printout.keys])
    parts: list[list[int]] = []
    for column in range(printout.keys, len(widths)):
        if not parts or sum(widths[k] for k in (*parts[-1], column)) > room:
            parts.append([])
        parts[-1].append(column)
    return [printout.with_columns(part) for part in parts]


def _tabular(part: Printout, tight: bool) -> str:
    sides = "l" * part.keys + "r" * (len(part.headers) - part.keys)
    header = []
    for parts, side in zip(part.headers, sides, strict=True):
        first, *more = map(for_latex, _header_lines(parts[-1], tight))
        stacked = r"\\".join(rf"\strut {line}" for line in (first, *more))
        header.append(f"\\shortstack[{side}]{{{stacked}}}" if more else first)
    lines = [header]
    for line in part.body:
        values = [_in_bold(entry) if entry.bold else for_latex(entry.text) for entry in line]
        intervals = [for_latex(entry.interval) for entry in line]
        if tight and any(intervals):
            lines += [values, [text and f"{{\\scriptsize {text}}}" for text in intervals]]
        else:
            lines.append([f"{a} {b}".strip() for a, b in zip(values, intervals, strict=True)])
    top, *body = (" & ".join(line) + r" \\" for line in _aligned(lines, part.keys))
    opening = [f"\\begin{{tabular}}{{{sides}}}", r"\toprule", *_spanning_headers(part.headers)]
    return "\n".join([*opening, top, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def _in_bold(entry: Entry) -> str:
    return f"\\textbf{{{for_latex(entry.text)}}}"


def _spanning_headers(headers: Sequence[tuple[str, ...]]) -> list[str]:
    """A line for each outer part of the headers, which spans the columns that share it."""
    depth = max(map(len, headers))
    lines = []
    padded = [("",) * (depth - len(parts)) + parts for parts in headers]
    for level in range(1, depth):
        cells = []
        rules = ""
        start = 1
        for outer, run in itertools.groupby(parts[:level] for parts in padded):
            count = len(list(run))
            cells.append(f"\\multicolumn{{{count}}}{{c}}{{{for_latex(outer[-1])}}}")
            if outer[-1]:
                rules += f"\\cmidrule(lr){{{start}-{start + count - 1}}}"
            start += count
        lines.append(f"{' & '.join(cells)} \\\\ {rules}")
    return lines
