"""Runs `conform` on other programs through the adapters in docs/examples, and runs a generated testthat file."""

import runpy
import subprocess
from functools import partial
from pathlib import Path

import pytest
from peer_tools import need_r, python_peer

import frailty_sym as fs

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"

pytestmark = pytest.mark.filterwarnings("ignore")


def in_r(package, *arguments):
    need_r(package)
    return ["Rscript", EXAMPLES / f"conform_{package}.R", *arguments]


def in_python(package):
    python_peer(package)
    return runpy.run_path(str(EXAMPLES / f"conform_{package}.py"))["evaluate"]


def causes(found):
    return [cause.name for cause in found.causes]


def test_rstpm2_gamma_survival_fails_only_near_no_frailty():
    command = in_r("rstpm2", "Gamma", "margsurv")
    found = fs.conform(fs.table("survival", "rstpm2.gamma", "weibull_ph"), command=command)
    assert ({each.row.region for each in found.failures}, causes(found)) == ({"near no frailty"}, ["cancellation"])


@pytest.mark.parametrize("package", ["flexsurv", "lifelines"])
def test_long_horizons_lose_the_area(package):
    if package == "flexsurv":
        table = fs.table("rmst", "none", "flexsurv.weibull(shape=4, scale=5)", t=[10, 100_000])
        found = fs.conform(table, command=in_r(package, "rmst_weibull"), tolerance=1e-4)
    else:
        table = fs.table("rmst", "none", "lifelines.weibull(rho_=4, lambda_=5)", t=[10, 100_000])
        found = fs.conform(table, partial(in_python(package), "rmst"), tolerance=1e-4)
    assert [each.row.inputs["t"] for each in found.failures] == ["100000"]
    assert causes(found) == ["quadrature-missed-the-mass"]


def test_lifelines_survival_passes():
    fs.assert_conforms(partial(in_python("lifelines"), "survival"), "survival", "none", "lifelines.weibull", hr=1)


def test_surpyval_inverse_gaussian_survival_passes_and_lognormal_tau_does_not():
    evaluate = in_python("surpyval")
    model = ("SurPyval.inverse_gaussian", "SurPyval.weibull")
    fs.assert_conforms(partial(evaluate, "inverse_gaussian", "sf"), "survival", *model)
    table = fs.table("kendall_tau", "SurPyval.lognormal", theta=[0.25, 12])
    found = fs.conform(table, partial(evaluate, "lognormal", "kendall_tau"))
    assert [each.row.inputs["theta"] for each in found.failures] == ["12"]


RUN_TESTTHAT = """
table <- read.csv("ref.csv")
stopifnot(is.numeric(table$value), is.numeric(table$variance), table$frailty == "gamma")
run <- function() {
  results <- as.data.frame(testthat::test_file("test-laplace.R", reporter = "silent"))
  cat(sum(results$nb) == nrow(table), sum(results$error), "failed in [", results$test[results$failed > 0], "]\\n")
}
mine <- function(u, variance) if (variance == 0) exp(-u) else exp(-log1p(variance * u) / variance)
run()
mine <- function(u, variance) (1 + variance * u)^(-1 / variance)
run()
"""


def test_r_reads_the_table_and_runs_the_testthat_file(cli, tmp_path, monkeypatch):
    need_r("testthat")
    monkeypatch.chdir(tmp_path)
    cli("table", "laplace", "--frailty", "gamma", "-o", "ref.csv", "--testthat", "test-laplace.R", "--function", "mine")
    Path("run.R").write_text(RUN_TESTTHAT)
    done = subprocess.run(["Rscript", "run.R"], capture_output=True, text=True, timeout=120, check=False)
    assert [" ".join(line.split()) for line in done.stdout.splitlines()] == [
        "TRUE 0 failed in [ ]",
        "TRUE 0 failed in [ laplace agrees with the reference: near no frailty ]",
    ], done.stderr
