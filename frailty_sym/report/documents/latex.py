"""A document as LaTeX, which needs only the packages that every installation has."""

from __future__ import annotations

from frailty_sym.report.documents.blocks import (
    Block,
    Code,
    Document,
    Equation,
    Heading,
    Line,
    Link,
    Math,
    Reason,
    Span,
    Strong,
    Table,
)

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=25mm]{geometry}
\usepackage{amsmath,amssymb,graphicx,longtable}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\raggedright
% A line may break between terms. A term that is wider than the line shrinks to fit.
\newsavebox{\termbox}
\newcommand{\term}[1]{\sbox{\termbox}{$\displaystyle #1$}%
  \ifdim\wd\termbox>0.94\linewidth\resizebox{0.94\linewidth}{!}{\usebox{\termbox}}\else\usebox{\termbox}\fi
  \linebreak[0]}
\newenvironment{terms}{\par\leftskip=1em\lineskiplimit=1ex\lineskip=1ex\leavevmode}{\par}
\newenvironment{reason}{\par\nopagebreak\leftskip=3em\small}{\par\nopagebreak}
\begin{document}"""

_ESCAPES = {char: "\\" + char for char in "#$%&"} | {char: f"${char}$" for char in "<>|"}
_ESCAPES |= {"_": r"\_", "{": r"$\{$", "}": r"$\}$", "\\": r"$\backslash$", "^": r"\^{}", "~": r"$\sim$"}


def _text(text: str) -> str:
    """Without further packages, pdflatex sets little beyond Latin-1."""
    return "".join(_ESCAPES.get(char, char if " " <= char <= "~" or char in "àéèöü" else "?") for char in text)


def _span(span: Span) -> str:
    match span:
        case Math(latex):
            return f"${latex}$"
        case Code(text):
            return rf"\texttt{{{_text(text)}}}"
        case Strong(text):
            return rf"\textbf{{{_text(text)}}}"
        case Link(text, _):
            return _text(text)
    return _text(span)


def _line(line: Line) -> str:
    return "".join(map(_span, line))


def _block(block: Block) -> str:
    match block:
        case Heading(line):
            return rf"\subsection*{{\boldmath {_line(line)}}}"
        case Equation():
            # The empty group gives a leading sign its usual space.
            terms = (rf"\term{{{'{}' * bool(index)}{piece}}}%" for index, piece in enumerate(block.pieces))
            return "\n".join((r"\begin{terms}%", *terms, r"\end{terms}"))
        case Reason(why, theorem, status, check):
            cited = rf" \textbf{{Cited theorem:}} {_line(theorem)}." if theorem else ""
            checked = rf"\emph{{{status.capitalize()}: {_text(check)}}}"
            return "\n".join((r"\begin{reason}", rf"{_line(why)}{cited}\newline", checked, r"\end{reason}"))
        case Table(header, rows):
            # The last column takes the rest of the line.
            columns = "l" * (len(header) - 1) + rf"p{{{0.95 - 0.18 * (len(header) - 1):.2f}\linewidth}}"
            body = (" & ".join(map(_line, row)) + r" \tabularnewline" for row in rows)
            top = " & ".join(map(_text, header)) + r" \\ \hline"
            return "\n".join((rf"\begin{{longtable}}[l]{{@{{}}{columns}@{{}}}}", top, *body, r"\end{longtable}"))
    return _line(block.line)


def latex(document: Document) -> str:
    title = rf"\section*{{{_text(document.title)}}}"
    return "\n\n".join((_PREAMBLE, title, *map(_block, document.blocks), r"\end{document}")) + "\n"
