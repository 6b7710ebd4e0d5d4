"""Corners of the evaluation core, each of which once gave a wrong digit or a traceback."""

import copy
import pickle
import sys
from fractions import Fraction
from itertools import count

import numpy as np
import pytest
import sympy as sp
from flint import arb, fmpq

import frailty_sym as fs
from frailty_sym.core import limits
from frailty_sym.engines.balls import special
from frailty_sym.model.case import read_case

MODEL = fs.Model("gamma(variance=0.5)", "exponential(rate=0.2)")


@pytest.mark.parametrize("digits", [30, 90, 200, 10_000])
def test_an_exact_value_is_right_to_every_digit(digits):
    view = MODEL.certified(digits)
    assert str(view.frailty_variance()) == "0.5" + "0" * (digits - 1)
    assert str(view.survival(t=0)) == "1." + "0" * (digits - 1)


def test_a_value_just_short_of_a_tie_is_not_rounded_up():
    view = fs.Model("none", "exponential(rate=1e-50)").certified(1)
    assert [str(view.rmst(t=t)) for t in (2.5, 9.5, 2.49)] == ["2.5", "9.5", "2"]


@pytest.mark.parametrize("t", [1e-200, [1e-200, 1e-200]])
def test_an_underflow_is_remembered_through_a_small_factor(t):
    model = fs.Model("positive_stable(index=0.1)", "weibull(shape=2, scale=1)")
    assert model.cumulative_hazard(t=t, hr=0.3) == pytest.approx(0.3**0.1 * 1e-40, rel=1e-11, abs=0)


@pytest.mark.parametrize("values", ["~1, ~1", "1.2, ~1", "~1.0, ~1"])
def test_rounded_discrete_values_must_have_a_known_order(values):
    with pytest.raises(fs.InputError, match="overlaps"):
        fs.Model(f"discrete(values=[{values}], weights=[0.5, 0.5])")


def test_rounded_discrete_values_may_touch():
    assert fs.Model("discrete(values=[~0.5, ~0.6], weights=[0.5, 0.5])").frailty_mean() == pytest.approx(0.55)


def test_numbers_of_other_types():
    assert MODEL.survival(t=np.float32([0.1, np.inf])).tolist() == MODEL.survival(t=[0.1, np.inf]).tolist()
    assert MODEL.rmst(t=sp.oo) == pytest.approx(10)
    assert MODEL.survival_given_entry(t=["~1", Fraction(4, 3)], entry=1)[0] == pytest.approx(1)
    with pytest.raises(fs.InputError, match="apart"):
        MODEL.survival_given_entry(t=[1, 2], entry="1e400")


@pytest.mark.parametrize("t", [np.timedelta64(3, "ns"), np.array([3], "m8[D]"), [np.timedelta64(3, "D")]])
def test_a_duration_is_refused_since_its_unit_is_unknown(t):
    with pytest.raises(fs.InputError, match="duration"):
        MODEL.survival(t=t)


@pytest.mark.parametrize("frailty", ["lognormal(sigma2=0.5, mu=0)", "frailtyEM.gamma(theta=2)"])
def test_a_model_and_its_views_can_be_sent_to_another_process(frailty):
    model = fs.Model(frailty)
    for view in (model, model.certified(10), model.quadrature(5)):
        assert pickle.loads(pickle.dumps(view)).laplace(u=1) == view.laplace(u=1)
    assert copy.deepcopy(model).frailty.family is model.frailty.family


def test_the_symbolic_log_of_no_hazard_is_minus_infinity():
    view = fs.Model("gamma(variance=0.5)", "weibull(shape=2, scale=3)").symbolic()
    assert view.log_hazard(t=0, hr=1) == -sp.oo
    assert view.cluster_likelihood(times=[0, 0, 2], statuses=[1, 1, 1]) == 0


def test_numbers_that_defeat_sympy_get_one_line():
    view = fs.Model("none", "generalised_gamma(mu=10, sigma=0.5596, Q=-1e-9)").symbolic()
    with pytest.raises(fs.NotReachedError, match="certified"):
        view.log_survival(t=1e-8, hr=1)


def test_a_star_import_gives_the_public_names():
    assert {"Model", "Gamma", "LogNormal", "InputError"} <= set(fs.__all__)
    assert "import_module" not in fs.__all__


def test_a_power_of_ten_of_thousands_of_digits_is_printed():
    value = fs.Model("none", "weibull(shape=2, scale=1)").certified(5).survival(t="1e2500")
    power = value.text.partition("e")[2]
    assert (power[:10], len(power), float(value)) == ("-434294481", 5001, 0)


@pytest.mark.parametrize(
    ("frailty", "baseline", "quantity", "t"),
    [
        ("none", "lognormal(meanlog=-5, sdlog=0.7303)", "hazard", 7.166e-15),
        ("lognormal(sigma2=1, mu=300)", "weibull(shape=1.7, scale=1)", "cumulative_hazard", 1e-200),
    ],
)
def test_a_step_that_leaves_the_range_of_floats_does_not_give_zero(frailty, baseline, quantity, t):
    model = fs.Model(frailty, baseline)
    true = float(getattr(model.certified(17), quantity)(t=t))
    assert true > 1e-300
    assert getattr(model, quantity)(t=t) == pytest.approx(true, rel=5e-11, abs=0)


def test_the_symbolic_overstatement_can_be_lambdified():
    expression = MODEL.symbolic().constant_hr_overstatement(t=10)
    function = sp.lambdify(list(expression.free_symbols), expression, "mpmath")
    assert float(function(0.6)) == pytest.approx(MODEL.constant_hr_overstatement(t=10, hr=0.6))


def test_a_tiny_gap_between_two_areas_gets_all_its_digits():
    frailty = fs.Discrete(values=[0.2054, 0.4787, 1.5, 2.085], weights=[0.247, 0.619, 0.058, 0.076])
    model = fs.Model(frailty, fs.Frechet(shape=2.791, scale=2.608))
    gains = [model.certified(digits).constant_hr_gain(t=0.6773, hr=0.5222, discount=0.01504) for digits in (30, 40)]
    assert str(gains[0])[:30] == str(gains[1])[:30]


def test_the_median_is_not_taken_for_the_mean():
    with pytest.raises(fs.InputError, match=r"quantile with p=0\.5"):
        read_case({"quantity": "median", "frailty": "none"})


@pytest.mark.parametrize("function", [special.uppergamma, special.lowergamma])
def test_an_incomplete_gamma_ball_holds_its_turning_point(function):
    assert function(fmpq(2), arb(-1).union(arb(30))).contains(function(fmpq(2), arb(0)))


def test_a_formula_with_numbers_inside_its_integrals_is_built_and_gives_its_value():
    spline = fs.RoystonParmarOdds(gamma=[-3.233, 1.266, 0.0051, 0.0036], knots=[-0.5, 0.8, 1.906, 3.2])
    assert (
        fs.Model(fs.LogNormal(variance=0.4645), spline).symbolic().rmst(t=16.47, hr=1.548, discount=0).has(sp.Integral)
    )
    model = fs.Model(fs.Gamma(variance=0.1327), fs.LogSkewNormal(location=1.511, scale=1.506, slant=1.703))
    assert float(model.symbolic().survival(t=3, hr=2).evalf(12)) == pytest.approx(model.survival(t=3, hr=2), rel=1e-10)


def test_an_integrand_that_is_all_rounding_noise_at_first_is_refined():
    assert fs.Model("inverse_gaussian(variance=3.854e-86)").log_frailty_variance() == pytest.approx(
        3.854e-86, abs=1e-98
    )


def test_a_crude_bound_on_a_tiny_value_neither_ends_the_refining_nor_hides_the_peak():
    model = fs.Model("discrete(values=[1, 2], weights=[0.5, 0.5])", "exponential(rate=0.1)")
    assert str(model.certified(3).survival(t="1e57")).startswith("1.79e-4342944819032518276511289189166050822943970")
    far = fs.Model("none", "gamma(shape=1, rate=1e-14)").certified(10).rmst(t=9.233e112, hr=0.5)
    assert str(far) == "2.000000000e+14"


@pytest.mark.parametrize("interrupted", [3, 20])
def test_ctrl_c_inside_arbs_integrator_is_still_a_keyboard_interrupt(interrupted):
    model, calls = fs.Model("gamma(variance=0.5)", "weibull(shape=1.5, scale=4)").certified(30), count(1)
    expected = str(model.rmst(t=5))

    def interrupt(frame, event, argument):
        # Python raises a pending signal's exception on entering a function, before its first line.
        if event == "call" and frame.f_code.co_name == "integrand" and next(calls) == interrupted:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.rmst(t=5)
    finally:
        sys.setprofile(None)
    assert str(model.rmst(t=5)) == expected


def test_writing_out_a_formula_ends(monkeypatch):
    spline = fs.RoystonParmarOdds(gamma=[-1.945, 1.419, -0.0069], knots=[-0.5, 0.851, 3.2])
    view = fs.Model(fs.LogNormal(sigma2=1.228), spline).symbolic()
    assert view.joint_survival(t1=2.268, t2=16.28, hr=0.3634).has(sp.Integral)
    monkeypatch.setattr(limits, "SYMBOLIC_SECONDS", 0)
    with pytest.raises(fs.NotReachedError, match="leave some numbers out"):
        view.rmst(t=3)


@pytest.mark.parametrize("frailty", ["none", "gamma(variance=0.5)"])
def test_no_gain_is_overstated_before_the_hazard_starts(frailty):
    model = fs.Model(frailty, "piecewise(breaks=[4], rates=[0, 0.2])")
    for view in (model, model.certified()):
        with pytest.raises(fs.UndefinedError, match="no gain"):
            view.constant_hr_overstatement(t=3, hr=0.6)
        assert float(view.constant_hr_overstatement(t=5, hr=0.6)) >= 0


def test_the_mpmath_check_keeps_its_digits_at_a_tiny_gamma_shape():
    model = fs.Model("none", "gamma(shape=2e-170, rate=1e-149)")
    assert float(model.quadrature(15).survival(t=4).value) == pytest.approx(model.survival(t=4), rel=1e-12, abs=0)
