"""What the lessons share: two checks, and output that suits a terminal, a notebook and a page."""

import builtins
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

import frailty_sym as fs

# Jupyter puts its own display among the builtins, and build.py replaces this one.
display = getattr(builtins, "display", print)


@dataclass
class Output:
    text: str
    markdown: str = ""
    figure: Any = None

    def __repr__(self) -> str:
        return self.text

    def _repr_markdown_(self) -> str | None:
        return self.markdown or None

    def _repr_png_(self) -> bytes | None:
        return self.figure._repr_png_() if self.figure else None


def same(left: sp.Expr, right: sp.Expr) -> bool:
    """Whether SymPy reduces the difference to zero."""
    return bool(sp.simplify(left - right) == 0)


def reads(value: Any, printed: str) -> bool:
    """Whether the value rounds to the decimal that the text prints."""
    return f"{float(value):.{len(printed.partition('.')[2])}f}" == printed


def show(name: str, expression: sp.Expr) -> None:
    """An equation, whose left side is given in LaTeX."""
    latex = sp.latex(expression, order="rev-lex")
    plain = re.sub(r"\\(?:mathrm|text)\{(\w+)\}", r"\1", name)
    for command, text in ((r"\quad ", ""), (r"\mid", "|"), (r"\to", "->"), (r"\infty", "inf")):
        plain = plain.replace(command, text)
    display(Output(f"{plain} = {expression}".replace("\\", ""), f"$$\n{name} = {latex}\n$$"))


def table(header: Sequence[str], rows: Iterable[Sequence[Any]], decimals: int = 3) -> None:
    """The first column labels the rows. In the others, numbers are rounded and text is kept."""
    body = [[str(row[0]), *(x if isinstance(x, str) else f"{float(x):z.{decimals}f}" for x in row[1:])] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    text = "\n".join("  ".join(map(str.rjust, row, widths)) for row in (header, *body))
    rule = ["---", *["---:"] * (len(header) - 1)]
    display(Output(text, "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))))


def figure(plot: Any, caption: str) -> None:
    display(Output(f"Figure: {caption}", figure=plot))


def mark(finding: fs.Finding) -> None:
    """The auditor's verdict in short. `print(finding)` gives all of it."""
    lines = [f"{finding.claimed}: {finding.verdict}"]
    if finding.verdict in (fs.Verdict.UNDECIDED, fs.Verdict.UNREADABLE):
        lines.append(finding.message)
    lines += [f"Possible cause: {cause.explanation}" for cause in finding.causes or ()]
    display(Output("\n".join(lines), "\n>\n".join(f"> {line}" for line in (f"`{lines[0]}`", *lines[1:]))))


def diagnose(finding: fs.Finding, slip: str) -> None:
    """Marks an answer that is wrong on purpose, and checks that the auditor names the slip."""
    assert slip in [cause.name for cause in finding.causes or ()], finding
    mark(finding)
