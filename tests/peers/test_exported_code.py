"""Runs exported code in each language, and holds it against the default tables."""

import csv
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import openpyxl
import pytest
from openpyxl.workbook.defined_name import DefinedName
from peer_tools import _absent

import frailty_sym as fs
from frailty_sym.export.excel import excel_name

CURED = "discrete(values=[0, 0.5, 3], weights=[0.25, 0.25, 0.5])"
# Between them they use each kind of statement, each node, and names that are keywords.
CASES = [
    ("laplace", "gamma", None),
    ("laplace", "lognormal", None),
    ("laplace_derivative", "pvf", None),
    ("posterior_variance", CURED, None),
    ("hazard", "gamma", "gompertz"),
    ("survival", "frailtyEM.gamma", "parfm.weibull"),
    ("density", "positive_stable", "lognormal"),
    ("quantile", "lognormal", "weibull"),
    ("rmst", "inverse_gaussian", "exponential"),
]
MORE_IN_C = [
    ("survival", "gamma", "generalised_gamma"),
    ("log_hazard", "gamma", "log_skew_normal"),
    ("marginal_hr", "lognormal", "loglogistic"),
    ("posterior_variance", "inverse_gaussian", None),
    ("rmst", "lognormal", "weibull"),
    ("rmst_gain", "gamma", "exponential"),
    ("mean", "gamma", "weibull"),
    ("frailty_quantile", "gamma", None),
    ("log_frailty_mean", "gamma", None),
    ("kendall_tau", "pvf", None),
]
IN_EXCEL = [
    ("laplace", "gamma", None),
    ("laplace", "inverse_gaussian", None),
    ("laplace", "pvf", None),
    ("log_laplace_derivative", "gamma", None),
    ("survival", "positive_stable", "weibull"),
    ("hazard", "gamma", "weibull"),
]
CLUSTER = ("cluster_log_likelihood", "gamma(variance=0.5)", "weibull(shape=1.5, scale=8)")
MEMBERS = {"times": [1.5, 7.0, 3.0], "statuses": [1.0, 0.0, 1.0], "hrs": [1.0, 0.5, 2.0]}


@cache
def table(case):
    return fs.table(*case, digits=18, jobs=1)


def program(name):
    return shutil.which(name) or _absent(name)


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def functions(cases, language):
    return [fs.export_code(*case, to=language, name=f"f{index}") for index, case in enumerate([*cases, CLUSTER])]


def columns(case):
    """Every argument, in the function's order."""
    code = fs.export_code(*case, to="c", name="f")
    names = re.findall(r"double (\w+)", re.search(r"^double f\((.*)\)", code, re.MULTILINE)[1])
    defaults = {"hr": 1, "discount": 0}
    return {name: [float((defaults | row.inputs)[name]) for row in table(case)] for name in names}


def listed(numbers, infinity="Inf"):
    return ", ".join(map(repr, numbers)).replace("inf", infinity)


def check(cases, printed):
    numbers = iter(printed.split())
    for case in cases:
        found = fs.conform(table(case), [next(numbers) for _ in table(case)])
        assert found, str(found)
    expected = fs.Model(*CLUSTER[1:]).cluster_log_likelihood(**MEMBERS)
    assert [float(each) for each in numbers] == [pytest.approx(expected, rel=1e-13)]


def by_keyword(cases, vector):
    for index, given in enumerate([*map(columns, cases), MEMBERS]):
        arguments = (f"{name}={vector.format(listed(x))}" for name, x in given.items())
        yield f"f{index}({', '.join(arguments)})"


def test_r(tmp_path):
    rscript = program("Rscript")
    calls = [f'cat(sprintf("%.17g\\n", {call}))' for call in by_keyword(CASES, "c({})")]
    (tmp_path / "all.R").write_text("\n".join(["options(warn = 2)", *functions(CASES, "r"), *calls]))
    check(CASES, run(rscript, "all.R", cwd=tmp_path))


def test_julia(tmp_path):
    julia = program("julia")
    calls = [f"foreach(println, {call})" for call in by_keyword(CASES, "[{}]")]
    (tmp_path / "all.jl").write_text("\n".join([*functions(CASES, "julia"), *calls]))
    check(CASES, run(julia, "--startup-file=no", "-O0", "all.jl", cwd=tmp_path))


def test_c(tmp_path):
    gcc, cases = program("gcc"), CASES + MORE_IN_C
    calls = [
        f"f{index}({listed(row, 'INFINITY')})"
        for index, case in enumerate(cases)
        for row in zip(*columns(case).values(), strict=True)
    ]
    calls.append(f"f{len(cases)}({', '.join(f'(double[]){{{listed(x)}}}' for x in MEMBERS.values())}, 3)")
    main = ["#include <stdio.h>", "int main(void) {", *(f'printf("%.17g\\n", {call});' for call in calls), "}"]
    (tmp_path / "all.c").write_text("\n".join([*functions(cases, "c"), *main]))
    run(gcc, "-std=c99", "-pedantic-errors", "all.c", "-o", "all", "-lm", cwd=tmp_path)
    check(cases, run("./all", cwd=tmp_path))


def test_stan(tmp_path):
    home = Path(os.environ.get("CMDSTAN") or _absent("CmdStan, whose folder CMDSTAN names,"))
    bodies = [
        code[code.index("functions {") + len("functions {") : code.rindex("}")] for code in functions(CASES, "stan")
    ]
    data, calls, values = [], [], []
    for index, case in enumerate(CASES):
        size, names = len(table(case)), [f"x{index}_{name}" for name in columns(case)]
        data += [f"array[{size}] real {name};" for name in names]
        values += [f'"{name}": [{listed(x)}]' for name, x in zip(names, columns(case).values(), strict=True)]
        arguments = ", ".join(f"{name}[i]" for name in names)
        calls.append(f"array[{size}] real y{index}; for (i in 1:{size}) y{index}[i] = f{index}({arguments});")
    calls.append(f"real y = f{len(CASES)}({', '.join(f'{{{listed(x)}}}' for x in MEMBERS.values())});")
    blocks = {"functions": bodies, "data": data, "generated quantities": calls}
    (tmp_path / "all.stan").write_text("\n".join("\n".join([f"{k} {{", *lines, "}"]) for k, lines in blocks.items()))
    (tmp_path / "data.json").write_text(f"{{{', '.join(values)}}}")
    run(program("make"), "O=0", str(tmp_path / "all"), cwd=home)
    sample = "sample algorithm=fixed_param num_samples=1 num_warmup=0 data file=data.json output sig_figs=18"
    run("./all", *sample.split(), cwd=tmp_path)
    lines = (line for line in (tmp_path / "output.csv").read_text().splitlines() if not line.startswith("#"))
    (draw,) = csv.DictReader(lines)
    check(CASES, " ".join(value for name, value in draw.items() if name.startswith("y")))


def test_excel_formulas_in_libreoffice(tmp_path):
    soffice, book = program("soffice"), openpyxl.Workbook()
    for index, case in enumerate(IN_EXCEL):
        formula = fs.export_code(*case, to="excel")
        sheet, given = book.create_sheet(f"case_{index}"), columns(case)
        for name, letter in zip(map(excel_name, given), "BCDEFGH", strict=False):
            # The row is relative, so the name stands for that column's cell beside the formula.
            sheet.defined_names[name] = DefinedName(name, attr_text=f"{sheet.title}!${letter}1")
        for row in zip(*given.values(), strict=True):
            if max(row) < float("inf"):
                sheet.append([formula, *row])
    book.save(tmp_path / "in.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    run(soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", "out", "in.xlsx", cwd=tmp_path)
    book = openpyxl.load_workbook(tmp_path / "out" / "in.xlsx", data_only=True)
    for index, case in enumerate(IN_EXCEL):
        rows = [row for row in table(case) if "inf" not in row.inputs.values()]
        results = dict(zip((row.id for row in rows), (cell.value for cell in book[f"case_{index}"]["A"]), strict=True))
        found = fs.conform(table(case), results)
        assert [each for each in found.comparisons if each.row.id in results and each.verdict != "consistent"] == []
