"""`export_code`: a quantity in another language."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from frailty_sym.core import locks
from frailty_sym.core.errors import InputError, quoted, unknown
from frailty_sym.export.dialects import DIALECTS
from frailty_sym.export.excel import write_excel
from frailty_sym.export.function import write_function
from frailty_sym.export.latex import write_latex
from frailty_sym.export.question import read_question
from frailty_sym.model.case import fields_of

LANGUAGES = (*DIALECTS, "excel", "latex")


def exported(fields: Mapping[str, Any], to: str, name: str | None) -> tuple[str, str]:
    """The code, and a note on its use that the code itself has no room for."""
    language = str(to).lower()
    if language not in LANGUAGES:
        raise unknown("language", to, LANGUAGES)
    if name is not None and not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name)):
        raise InputError(f"the name is {quoted(name)}; use a letter and then up to 39 letters, digits or underscores")
    with locks.SYMPY:
        question = read_question(fields, any_cluster=language in DIALECTS, any_horizon=language in DIALECTS)
        if language == "excel":
            return write_excel(question)
        if language == "latex":
            return write_latex(question, name), ""
        return write_function(question, language, name or f"fs_{question.case.quantity.name}"), ""


def export_code(
    quantity: str, frailty: Any = None, baseline: Any = None, *, to: str, name: str | None = None, **fixed: Any
) -> str:
    """The quantity in r, python, c, julia, stan, excel or latex. Whatever is given no value is an argument."""
    return exported(fields_of(quantity, frailty, baseline, fixed), to, name)[0]
