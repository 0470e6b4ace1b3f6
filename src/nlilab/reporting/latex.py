"""Write a table as LaTeX that compiles alone, and that a paper can `\\input` unchanged."""

import re
import unicodedata

from nlilab.reporting.table import Cell, Table

_COMMANDS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # after a line's end, these would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "\N{GREEK SMALL LETTER MU}": r"$\mu$",
    "\N{GREEK SMALL LETTER SIGMA}": r"$\sigma$",
}
# What pdfLaTeX's T1 fonts print as it stands: ASCII, most of Latin-1 and Latin Extended-A, and common punctuation.
_PRINTABLE = re.compile(
    "[ -~\u00a1-\u00ac\u00ae-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e"
    "\u2013\u2014\u2018-\u201a\u201c-\u201e\u2020-\u2022\u2026\u20ac\u2122]"
)
_OPENING = r"""% Compile this file alone, or \input it in a paper that has
% \usepackage[T1]{fontenc} and \usepackage{PACKAGES}.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\nlilabbegin{}\def\nlilabend{}
\else
  \def\nlilabbegin{\documentclass{article}\usepackage[T1]{fontenc}\usepackage[margin=2cm]{geometry}%
    \usepackage{PACKAGES}\pagestyle{empty}\begin{document}}
  \def\nlilabend{\end{document}}
\fi
\nlilabbegin"""
_COLUMNS = {"l": "l", "r": "r", "p": r">{\raggedright\arraybackslash}p{0.34\linewidth}"}


def _escaped_character(char: str) -> str:
    if char in _COMMANDS:
        return _COMMANDS[char]
    return char if _PRINTABLE.fullmatch(char) else f"{{[}}U+{ord(char):04X}{{]}}"


def escape(text: str) -> str:
    """A character that pdfLaTeX can't print is shown by its code point, such as [U+4E2D]."""
    normalised = unicodedata.normalize("NFC", " ".join(text.split()))
    escaped = "".join(map(_escaped_character, normalised))
    # The fonts would join these into dashes and quotation marks.
    return re.sub(r"([-<>,'])(?=\1)", r"\1{}", escaped)


def _cell(cell: Cell, align: str = "l") -> str:
    marks = rf"\textsuperscript{{{','.join(cell.marks)}}}" if cell.marks else ""
    # A short mark on a number hangs in the margin, so that the digits stay aligned.
    hang = align == "r" and len(cell.marks) == 1
    text = rf"\textbf{{{escape(cell.text)}}}" if cell.bold else escape(cell.text)
    return text + (rf"\rlap{{{marks}}}" if hang else marks)


def _compact_heading(cell: Cell, align: str) -> str:
    """Its lines are those of one name, so none is bolder than the rest."""
    *lines, last = cell.text.split("\n")
    stacked = r"\\".join([*map(escape, lines), _cell(Cell(last, marks=cell.marks), align)])
    return rf"\begin{{tabular}}[b]{{@{{}}{align}@{{}}}}{stacked}\end{{tabular}}"


def _heading(cell: Cell, align: str) -> str:
    first, *rest = cell.text.split("\n")
    lines = [rf"\textbf{{{_cell(Cell(first, marks=cell.marks))}}}", *map(escape, rest)]
    side = "r" if align == "r" else "l"
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _row(cells: list[Cell], table: Table) -> str:
    texts = [_cell(cell, align) for cell, align in zip(cells, table.align, strict=False)]
    unfilled = len(table.header) - len(cells)
    if unfilled:
        texts[-1] = rf"\multicolumn{{{unfilled + 1}}}{{c}}{{{texts[-1]}}}"
    return " & ".join(texts) + r" \\"


def _body(table: Table) -> list[str]:
    span = r"p{0.95\linewidth}" if table.long else "c"
    body = []
    for section in table.sections:
        body.append(r"\midrule")
        if section.title:
            body.append(rf"\multicolumn{{{len(table.header)}}}{{{span}}}{{\textbf{{{_cell(section.title)}}}}} \\")
        body += [_row(row, table) for row in section.rows]
    return [*body, r"\bottomrule"]


def _head(table: Table) -> list[str]:
    heading = _compact_heading if table.is_compact else _heading
    return [r"\toprule", " & ".join(map(heading, table.header, table.align)) + r" \\"]


def _columns(table: Table) -> str:
    return "".join(_COLUMNS[align] for align in table.align)


def _banner(table: Table) -> list[str]:
    return [rf"\textbf{{{table.banner}}}\par\medskip"] if table.banner else []


def _notes(table: Table) -> list[str]:
    notes = [escape(note) for note in table.notes]
    notes += [rf"\textsuperscript{{{mark}}}\,{escape(note)}" for mark, note in table.footnotes.items()]
    return [r"\smallskip\footnotesize\raggedright", "\\par\n".join(notes)] if notes else []


def _over_pages(table: Table, caption: str) -> list[str]:
    return [
        _OPENING.replace("PACKAGES", "array,booktabs,longtable"),
        "% A table that runs over pages can't be set in two columns, so there it gets pages of its own.",
        r"\csname if@twocolumn\endcsname\onecolumn\def\nlilabcolumns{\twocolumn}\else\def\nlilabcolumns{}\fi",
        r"\begingroup\footnotesize\setlength\tabcolsep{4pt}",
        *_banner(table),
        rf"\begin{{longtable}}{{{_columns(table)}}}",
        caption + r" \\",
        *_head(table),
        r"\endfirsthead",
        *_head(table),
        r"\midrule\endhead",
        *_body(table),
        r"\end{longtable}",
        *_notes(table),
        r"\par\endgroup\nlilabcolumns",
    ]


def _floating(table: Table, caption: str) -> list[str]:
    return [
        _OPENING.replace("PACKAGES", "array,booktabs,graphicx"),
        r"\begin{table}[tp]",
        r"\centering\small" + (r"\setlength\tabcolsep{4pt}" if table.is_compact else ""),
        *_banner(table),
        rf"\sbox0{{\begin{{tabular}}{{{_columns(table)}}}",
        *_head(table),
        *_body(table),
        r"\end{tabular}}%",
        "% Shrink a table that is too wide, or too tall, for the page.",
        r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
        r"\ifdim\dimexpr\ht0+\dp0>0.75\textheight\sbox0{\resizebox*{!}{0.75\textheight}{\usebox0}}\fi",
        r"\usebox0",
        caption,
        *_notes(table),
        r"\end{table}",
    ]


def render(table: Table, name: str) -> str:
    caption = rf"\caption{{{escape(table.caption)}}}\label{{tab:{name}}}"
    lines = _over_pages(table, caption) if table.long else _floating(table, caption)
    return "\n".join([*lines, r"\nlilabend"]) + "\n"
