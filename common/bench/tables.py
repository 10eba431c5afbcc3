"""One table, for the terminal, the book and the report. A cell's text is never markup."""

import html
import re
from dataclasses import dataclass


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", " ".join(text.split()))


@dataclass
class Table:
    headings: list[str]
    rows: list[list[str]]
    alignment: str  # A `<` or a `>` for each column.

    def text(self) -> str:
        rows = [self.headings, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = (
            "  ".join(f"{cell:{side}{n}}" for cell, side, n in zip(row, self.alignment, widths))
            for row in rows
        )
        return "\n".join(line.rstrip() for line in lines)

    def markdown(self) -> str:
        rows = [list(map(markdown_text, row)) for row in [self.headings, *self.rows]]
        rows.insert(1, ["---" if side == "<" else "--:" for side in self.alignment])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def html(self) -> str:
        def line(row: list[str], tag: str) -> str:
            kinds = (' class="number"' if side == ">" else "" for side in self.alignment)
            cells = (f"<{tag}{kind}>{html.escape(cell)}</{tag}>" for cell, kind in zip(row, kinds))
            return f"<tr>{''.join(cells)}</tr>\n"

        body = "".join(line(row, "td") for row in self.rows)
        return f'<div class="table"><table>\n{line(self.headings, "th")}{body}</table></div>'
