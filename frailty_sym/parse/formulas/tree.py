"""The tree that every reader produces, and the errors that readers raise."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from frailty_sym.core import limits
from frailty_sym.core.errors import InputError, quoted
from frailty_sym.core.exact import read_decimal


class UnreadableError(InputError):
    """`mark` is the offending line with a ^ under the place, or empty."""

    def __init__(self, message: str, mark: str = "") -> None:
        super().__init__(message)
        self.mark = mark


class Fault(Exception):
    """A refusal at an offset in a text. `marking` turns it into an UnreadableError."""

    def __init__(self, message: str, at: int = -1) -> None:
        super().__init__(message)
        self.at = at


@dataclass(frozen=True)
class Node:
    """An operation on `args`, in source order.

    A leaf is a `number` (a Fraction), a `given` (SymPy in our symbols) or a `bound` variable (a Dummy).
    `sum`, `product` and `integral` hold (body, start, end), with their variable as `value`.
    `library` holds (body, *arguments), with a variable for each argument as `value`.
    """

    op: str
    args: tuple[Node, ...] = ()
    value: Any = None
    at: int = field(default=-1, compare=False)
    size: int = field(init=False, compare=False, repr=False)
    depth: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", 1 + sum(arg.size for arg in self.args))
        object.__setattr__(self, "depth", 1 + max((arg.depth for arg in self.args), default=0))
        if self.size > limits.FORMULA_SIZE:
            raise too_large(self.at)
        if self.depth > limits.FORMULA_DEPTH:
            raise Fault(f"the formula chains over {limits.FORMULA_DEPTH} operations; audit it in parts", self.at)

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.args)

    def replace(self, swap: Callable[[Node], Node | None]) -> Node:
        return swap(self) or Node(self.op, tuple(arg.replace(swap) for arg in self.args), self.value, self.at)


def apply(op: str, *args: Node, at: int = -1) -> Node:
    return Node(op, args, at=at)


def whole(value: int) -> Node:
    return Node("number", value=Fraction(value))


def number(text: str, at: int) -> Node:
    try:
        return Node("number", value=Fraction(read_decimal("a number in the formula", text)), at=at)
    except InputError as error:
        raise Fault(str(error), at) from None


def too_large(at: int) -> Fault:
    return Fault(f"written out, the formula has over {limits.FORMULA_SIZE} operations; audit it in parts", at)


def symbols_line(notation: str) -> str:
    plain = notation.isprintable() and "'" not in notation
    key = f"'{notation}'" if plain else json.dumps(notation, ensure_ascii=False)
    return f'symbols.{key} = "..."'


def undeclared(notation: str, at: int) -> Fault:
    line = symbols_line(" ".join(notation.split())[:80])
    return Fault(f"{quoted(notation).replace(chr(92) * 2, chr(92))} is not declared; add the line {line}", at)


class Nesting:
    """Counts how deep a reader has gone."""

    def __init__(self) -> None:
        self.depth = 0

    @contextmanager
    def deeper(self, at: int) -> Iterator[None]:
        if self.depth > limits.FORMULA_NESTING:  # The outermost level is within nothing.
            raise Fault(f"the formula nests over {limits.FORMULA_NESTING} deep, or calls itself; flatten it", at)
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1


@contextmanager
def marking(text: str, prefix: str = "") -> Iterator[None]:
    if len(text) > limits.FORMULA_LENGTH:
        raise UnreadableError(f"{prefix}the formula is over {limits.FORMULA_LENGTH} characters long; audit it in parts")
    try:
        yield
    except Fault as fault:
        raise UnreadableError(_on_one_line(f"{prefix}{fault}"), _mark(text, fault.at)) from None
    except RecursionError:
        raise UnreadableError(f"{prefix}the formula nests too deeply; audit it in parts") from None


def _mark(text: str, at: int) -> str:
    if not 0 <= at <= len(text):
        return ""
    start = max(text.rfind("\n", 0, at) + 1, at - 70)
    line = text[start : at + 40].partition("\n")[0]
    return _on_one_line(line) + "\n" + " " * (at - start) + "^"


def _on_one_line(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)
