"""An audit as one HTML page."""

from __future__ import annotations

import re
from collections.abc import Sequence

from frailty_sym.catalog.formula import arguments_of
from frailty_sym.catalog.quantities import QUANTITIES
from frailty_sym.core.evidence import Evidence
from frailty_sym.core.finding import Finding, Verdict
from frailty_sym.report.audit_plot import plot
from frailty_sym.report.findings import details, grouped, headline
from frailty_sym.report.page import render

_VERDICTS = {
    Verdict.INCONSISTENT: "These do not follow from the stated model.",
    Verdict.UNREADABLE: "These could not be read as entered, so they were not checked.",
    Verdict.UNDECIDED: "These could be neither confirmed nor refuted.",
    Verdict.CONSISTENT: "These agree with the stated model. A number need agree only in the digits that it shows.",
}
_EVIDENCE = {
    Evidence.PROVED: "Shown by algebra, for every value of the inputs.",
    Evidence.CERTIFIED: "Computed with a bound that covers every source of numerical error.",
    Evidence.CITED: "Rests on a known theorem, which is not proved again.",
    Evidence.ESTIMATED: "Computed by a method that converged, with no bound on its error.",
    Evidence.SAMPLED: "Agrees at every point that was tried. This is not a proof.",
}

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


def _glossary(findings: Sequence[Finding]) -> dict[str, str]:
    """The reader of a report has not read the manual."""
    meanings: dict[str, str] = {}
    inputs: dict[str, str] = {}
    for finding in findings:
        words = re.findall(r"\w+", f"{finding.subject} {finding.read_as} {finding.corrected}")
        if finding.subject and words and (quantity := QUANTITIES.get(words[0])):
            meanings[quantity.name] = quantity.meaning
            arguments = (*arguments_of(quantity, True), *arguments_of(quantity, False))
            inputs |= {each.name: each.meaning for each in arguments if each.name in words}
    return meanings | inputs


def audit_page(
    findings: Sequence[Finding], source: str = "", with_consistent: bool = True, notices: Sequence[str] = ()
) -> str:
    used = {finding.evidence for finding in findings}
    return render(
        "audit.html",
        f"Audit of {source}" if source else "Audit",
        headline=headline(findings),
        groups=grouped(findings),
        meanings=_VERDICTS,
        evidence={kind: meaning for kind, meaning in _EVIDENCE.items() if kind in used},
        has_rounded=any("~" in finding.subject for finding in findings),
        with_consistent=with_consistent,
        notices=notices,
        glossary=_glossary(findings),
        upright=with_upright_names,
        details=details,
        plot=plot,
    )
