"""Makes a finding's LaTeX read well where it holds names of several letters."""

from __future__ import annotations

import re

# A name in roman; other commands, text and differentials, and then a bare name of several letters.
_NAME = re.compile(
    r"\\mathrm\{(?P<set>(?:[A-Za-z0-9]|\\_){2,})\}(?P<raised>(?=[_^]))?"
    r"|\\(?:operatorname|text\w*|math\w+|begin|end)\{[^{}]*\}|(?P<squared>\\sigma_\{2\})|\\[A-Za-z]+|\\, d[a-z]\b"
    r"|(?P<name>[A-Za-z]{2,})(?P<script>(?=[_^]))?"
)


def with_upright_names(latex: str) -> str:
    """SymPy leaves hr times variance as letters that run together, and gives sigma2 a subscript."""

    def upright(found: re.Match[str]) -> str:
        name = "sigma2" if found["squared"] else found["name"] or found["set"]
        if not name:
            return found[0]
        has_script = found["script"] is not None or found["raised"] is not None
        word = found[0] if "_" in name else rf"\text{{{name}}}"  # The converter keeps a backslash within text.
        return rf"{{\,{word}}}" if has_script else rf"{{\,{word}\,}}"

    return _NAME.sub(upright, latex)
