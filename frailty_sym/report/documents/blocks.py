"""A page of mathematics as data, so that Markdown, LaTeX and HTML all say the same."""

from __future__ import annotations

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Math:
    latex: str

    @property
    def sides(self) -> list[str]:
        """A line may break between them."""
        first, *others = _cut(self.latex, (" = ",))
        return [first, *("{}" + each for each in others)]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Strong:
    text: str


@dataclass(frozen=True)
class Link:
    text: str
    target: str  # Relative.


Span = str | Math | Code | Strong | Link
Line = tuple[Span, ...]


@dataclass(frozen=True)
class Heading:
    line: Line


@dataclass(frozen=True)
class Paragraph:
    line: Line


@dataclass(frozen=True)
class Equation:
    """Its parts, each of which but the first starts with a relation. A line may break between them."""

    parts: tuple[str, ...]

    @property
    def pieces(self) -> list[str]:
        return [piece for part in self.parts for piece in _cut(part, (" + ", " - "))]


@dataclass(frozen=True)
class Reason:
    """What leads from the equation above to the one below."""

    why: Line
    theorem: Line
    status: str  # The evidence, or else the verdict.
    check: str


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: tuple[tuple[Line, ...], ...]


Block = Heading | Paragraph | Equation | Reason | Table


@dataclass(frozen=True)
class Document:
    title: str
    blocks: tuple[Block, ...]


_MARKS = re.compile(r"\\(?:left|right)(?:\\[{}]|[^a-z])|\\begin|\\end|\\.|[{}()\[\]]| [-+=] ")
_OPENING, _CLOSING = (*"{([", r"\{", r"\left", r"\begin"), (*"})]", r"\}", r"\right", r"\end")
_SHORTEST_PIECE = 6


def _cut(latex: str, signs: tuple[str, ...]) -> list[str]:
    """Cut before each of the signs that is outside all brackets."""
    cuts, depth = [0], 0
    for mark in _MARKS.finditer(latex):
        depth += mark[0].startswith(_OPENING) - mark[0].startswith(_CLOSING)
        if depth == 0 and mark[0] in signs and mark.start() - cuts[-1] >= _SHORTEST_PIECE:
            cuts.append(mark.start())
    return [latex[start:end].strip() for start, end in zip(cuts, [*cuts[1:], len(latex)], strict=True)]
