"""The hazard and the cumulative hazard of a law with a log-concave density f, on real balls and complex boxes.

Each law has one shape parameter p, its survival is monotone in p, and changing the sign of p mirrors it.
docs/baselines.md gives the argument for each bound.
"""

from __future__ import annotations

from functools import lru_cache, reduce

from flint import acb, arb, ctx

from frailty_sym.engines.balls.functions import NAN, Ball, Key, ball, exprel, is_wide, key_of, log, log1prel


def ends(x: arb) -> tuple[arb, ...]:
    """The points whose values enclose those of a monotone function."""
    return (x.lower(), x.upper()) if x.is_finite() and is_wide(x) else (x,)


def log_near_one(radius: arb) -> acb:
    """log(1 + x) for |x| <= radius."""
    radius = radius.abs_upper()
    return acb((-radius).log1p().union(radius.log1p()), arb(0, radius.asin().abs_upper())) if radius < 1 else acb(NAN)


class LogConcave:
    def log_density(self, p: arb, w: arb) -> arb:
        raise NotImplementedError

    def score(self, p: arb, w: acb) -> acb:
        """-f'/f."""
        raise NotImplementedError

    def tail(self, p: arb, w: arb) -> tuple[bool, arb]:
        """For narrow balls: whether it takes the upper tail, which it does if that is small, and that tail over f."""
        raise NotImplementedError

    def hazard_is_monotone(self, p: arb, w: arb) -> bool:
        """In p, over the whole of its ball. If it is not, f must be."""
        return True

    def _at_point(self, p: arb, w: arb) -> tuple[arb, arb]:
        """The cumulative hazard and the hazard."""
        return _at_point(self, key_of(p), key_of(w), ctx.prec) if p.is_finite() and w.is_finite() else (NAN, NAN)

    def from_tail(self, p: arb, w: arb) -> tuple[arb, arb]:
        (upper, ratio), log_density = self.tail(p, w), self.log_density(p, w)
        if upper:
            return -log_density - ratio.log(), 1 / ratio
        density = log_density.exp()
        failed = density * ratio
        return -(-failed).log1p(), density / (1 - failed)

    def _on_line(self, p: arb, w: arb) -> tuple[arb, arb]:
        """The same for balls of any width. Both rise with w."""
        found = []
        for place in ends(w):
            first, *other = (self._at_point(shape, place) for shape in ends(p))
            level, hazard = first
            if other:
                level, hazard = level.union(other[0][0]), hazard.union(other[0][1])
                if not self.hazard_is_monotone(p, place):
                    gap = abs(first[0] - other[0][0])
                    hazard = (hazard.lower() * (-gap).exp()).union(hazard.upper() * gap.exp())
            found.append((level, hazard))
        return found[0] if len(found) == 1 else (found[0][0].union(found[1][0]), found[0][1].union(found[1][1]))

    def hazard(self, p: Ball, w: Ball) -> Ball:
        return NAN if isinstance(p, acb) or isinstance(w, acb) else self._on_line(ball(p), ball(w))[1]

    def cumulative_hazard(self, p: Ball, w: Ball) -> Ball:
        if isinstance(p, acb) or isinstance(w, acb):
            return self.log_cumulative_hazard(p, w).exp()
        return self._on_line(ball(p), ball(w))[0]

    def log_cumulative_hazard(self, p: Ball, w: Ball) -> Ball:
        if isinstance(p, acb):
            return NAN
        if isinstance(w, acb):
            return self.on_box(ball(p), w)
        return reduce(arb.union, (self._real_log(shape, place) for shape in ends(ball(p)) for place in ends(ball(w))))

    def _real_log(self, p: arb, w: arb) -> arb:
        level = self._at_point(p, w)[0]
        # Far to the left the cumulative hazard is too small for a ball, and its log is that of the lower tail.
        return level.log() if level > 0 else log1prel((-level).expm1()).log() - self._at_point(-p, -w)[0]

    def on_box(self, p: arb, w: acb) -> Ball:
        """The log of the cumulative hazard, continued from the real line."""
        if not w.is_finite():
            return NAN
        middle = w.real.mid()
        level, hazard = self._on_line(p, middle)
        if level.mid() > 0.6:
            return log(level - self._change_in_log_survival(p, w, hazard))
        mirrored, reverse_hazard = self._on_line(-p, -middle)
        log_failed = self._change_in_log_survival(-p, -w, reverse_hazard) - mirrored
        most = log_failed.real.upper().exp()
        # The series of -log(1 - F)/F has no negative term.
        return log_failed + log_near_one(log1prel(-most.upper()) - 1) if most < 1 else NAN

    def _change_in_log_survival(self, p: arb, w: acb, hazard: arb) -> acb:
        """From the real middle of the box, where the hazard is given, to any point of it."""
        height = w.imag.abs_upper()
        step = acb(arb(0, w.real.rad()), arb(0, height))
        box = w.real.mid() + step
        change_in_log_density = -self.score(p, box) * step
        reach = step.abs_upper() * hazard.upper() * exprel(change_in_log_density.real.upper())
        if reach < 0.5:
            return log_near_one(reach)
        # In a tail, survival is close to f over the score, all along a path to a real point further out.
        run = (2 * height).max(2 / hazard.mid()).mid()
        score = self.score(p, acb(box.real.union(box.real.upper() + run), box.imag))
        least, typical = score.real.lower(), score.real.mid()
        decay = (least * run - score.imag.abs_upper() * height) / (run * run + height * height).sqrt()
        if decay > 0:
            error = (score - typical).abs_upper() / decay + (-decay * run).exp() * (typical / least - 1).max(1)
            if error < 0.9:
                return change_in_log_density + (hazard / typical).log() + log_near_one(error)
        return log_near_one(reach)


@lru_cache(maxsize=8192)
def _at_point(law: LogConcave, p: Key, w: Key, bits: int) -> tuple[arb, arb]:
    """The areas in a gain or a ratio ask at the same nodes."""
    return law.from_tail(arb(*p), arb(*w))
