"""Write a table as GitHub-flavoured Markdown."""

import re

from nlilab.reporting.table import Cell, Table


def escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def _cell(cell: Cell, wrap: str = "") -> str:
    marks = f"<sup>{','.join(cell.marks)}</sup>" if cell.marks else ""
    return f"{wrap}{escape(cell.text)}{wrap}{marks}"


def render(table: Table) -> str:
    def line(cells: list[str]) -> str:
        padding = ["" for _ in table.header[len(cells) :]]
        return f"| {' | '.join(cells + padding)} |"

    lines = [
        line([_cell(cell) for cell in table.header]),
        line(["--:" if align == "r" else ":--" for align in table.align]),
    ]
    for section in table.sections:
        if section.title:
            lines.append(line([_cell(section.title, "**")]))
        lines += [line([_cell(cell, "**" if cell.bold else "") for cell in row]) for row in section.rows]
    notes = [f"- {escape(note)}" for note in table.notes]
    notes += [f"- <sup>{mark}</sup> {escape(note)}" for mark, note in table.footnotes.items()]
    banner = f"**{table.banner}**" if table.banner else ""
    return "\n\n".join(filter(None, [banner, escape(table.caption), "\n".join(lines), "\n".join(notes)])) + "\n"
