"""The default minimiser: a bounded Newton method on a whole batch of fits.

Steps start with a cheap Gauss-Newton curvature, and move to the exact Hessian if that converges slowly. Each
pass evaluates one trial point for every fit, so one that backtracks does not hold up the others.
"""

from dataclasses import dataclass

import numpy as np

from likespec.inference.landscape import STIFFNESS, Landscape
from likespec.inference.minimum import Minimum, Problem
from likespec.inference.rows import Rows
from likespec.inference.step import Step, bounded_step
from likespec.likelihood.arrays import Array, Indices, Mask, dot
from likespec.likelihood.likelihood import Likelihood

_MAX_PASSES = 300
_ROUGH_PASSES = 30
_MAX_STIFFNESS = 1e15
_NUMBERS_IN_CACHE = 400_000
_SMALL_POOL = 16


@dataclass
class _Walkers(Rows):
    """The fits under way. Each tries `trial`, which is `fraction` of the way along `move` from `base`."""

    row: Indices
    data: Array
    lower: Array
    upper: Array
    trial: Array
    base: Array
    move: Array
    duals: Array
    dual_move: Array
    merit: Array  # at the base; infinite makes the next trial the base whatever it gives
    descent: Array  # the slope of the merit along the move
    fraction: Array
    stiffness: Array
    damping: Array
    wall_error: Array
    passes: Indices
    slow: Indices  # how many steps converged slowly
    correcting: Mask  # the trial is a further step from a rejected one
    other_side: Mask  # the last pass had converged, on the other side of its kinks

    def __len__(self) -> int:
        return len(self.row)


class NewtonMinimizer:
    name = "newton"

    @np.errstate(all="ignore")
    def minimize(self, likelihood: Likelihood, problem: Problem) -> Minimum:
        return _Run(likelihood, problem).finish()


class _Run:
    def __init__(self, likelihood: Likelihood, problem: Problem) -> None:
        self._likelihood, self._problem = likelihood, problem
        parameters, rows = likelihood.parameters, len(problem)
        self._interpolated = parameters.interpolated[:, None]
        self._kinked = parameters.kinked[:, None] if parameters.kinked.any() else None
        self._result = Minimum(
            np.empty((len(parameters), rows)),
            np.empty(rows),
            np.empty((len(parameters), rows)),
            np.empty((likelihood.bins, rows)),
            np.zeros(rows, bool),
            np.zeros(rows, np.intp),
        )

    def finish(self) -> Minimum:
        predictor = self._likelihood.predictor
        work = predictor.work_per_row + 8 * (len(self._likelihood.parameters) + self._likelihood.bins)
        stragglers = self._drain(self._first_walkers(), _NUMBERS_IN_CACHE // work, exact=False)
        if stragglers:
            work += predictor.shared * (len(self._likelihood.parameters) + predictor.layout.samples)
            self._drain(_Walkers.join(stragglers), _NUMBERS_IN_CACHE // work, exact=True)
        return self._result

    def _first_walkers(self) -> _Walkers:
        problem, rows = self._problem, len(self._problem)
        start = np.minimum(np.maximum(problem.start, problem.lower), problem.upper)
        if problem.duals is None:
            duals = np.ones((self._likelihood.bins, rows))
            if counts := self._likelihood.counts:
                duals[counts.mean_rows] = problem.data[counts.data_rows] > 0
        else:
            duals = problem.duals
        zeros = np.zeros(rows)
        return _Walkers(
            row=np.arange(rows),
            data=problem.data,
            lower=problem.lower,
            upper=problem.upper,
            trial=start,
            base=start,
            move=np.zeros(start.shape),
            duals=duals,
            dual_move=np.zeros(duals.shape),
            merit=zeros + np.inf,
            descent=zeros - np.inf,
            fraction=zeros + 1,
            stiffness=zeros + STIFFNESS,
            damping=zeros,
            wall_error=zeros + np.inf,
            passes=np.zeros(rows, np.intp),
            slow=np.zeros(rows, np.intp),
            correcting=np.zeros(rows, bool),
            other_side=np.zeros(rows, bool),
        )

    def _drain(self, waiting: _Walkers, capacity: int, exact: bool) -> list[_Walkers]:
        """Work through the fits in a pool that suits the cache. Returns those that need the exact Hessian."""
        capacity, total = max(capacity, 1), len(waiting)
        pool = waiting if total <= capacity else waiting.take(np.arange(capacity))
        taken, stragglers = len(pool), []
        while len(pool):
            leaving = self._advance(pool, exact)
            if not exact:
                struggling = ~leaving & (
                    (pool.slow >= self._patience(total)) | (pool.passes >= _ROUGH_PASSES)
                )
                if struggling.any():
                    # Splitting a few fits into two pools would double the overhead that they are made of.
                    struggling = ~leaving if total <= _SMALL_POOL else struggling
                    stragglers.append(pool.take(struggling))
                    leaving |= struggling
            if leaving.all() and taken == total:
                break
            if leaving.any():
                pool = pool.take(~leaving)
            if taken < total and len(pool) <= 0.7 * capacity:
                fresh = np.arange(taken, min(total, taken + capacity - len(pool)))
                pool, taken = _Walkers.join([pool, waiting.take(fresh)]), taken + len(fresh)
        return stragglers

    def _patience(self, total: int) -> int:
        """In a large batch a cheap step costs far less than an exact one; alone, about half."""
        return 2 if total <= _SMALL_POOL else 8

    def _advance(self, pool: _Walkers, exact: bool) -> Mask:
        """Judge every trial point and choose the next. Returns the fits that have ended."""
        landscape = Landscape(self._likelihood, pool.trial, pool.data, pool.stiffness)
        reached = landscape.merit(pool.duals)
        gain = np.where(pool.descent > -np.inf, 0.01 * pool.fraction * pool.descent, 0.0)
        accepted = (reached <= pool.merit + gain + 1e-13 * (1 + np.abs(pool.merit))) & (reached < np.inf)
        damping = pool.damping
        if damping.any() or (pool.fraction < 1).any():
            eased = np.where(damping > 0.05, damping / 5, 0.0)
            harder = np.where(pool.fraction < 0.2, np.maximum(3 * damping, 0.3), damping)
            damping = np.where(accepted, np.where(pool.fraction == 1, eased, harder), damping)

        duals = landscape.adopt(pool.duals + pool.fraction * pool.dual_move)
        informed = self._problem.duals is not None or pool.passes.any()
        curvature, unit = landscape.curvature(1 - duals if informed else None, damping, exact)
        gradient, walls = landscape.expansion.gradient(), landscape.walls(duals)
        lower, upper = self._bounds(pool)
        box = lower - pool.trial, upper - pool.trial
        step = bounded_step(curvature, gradient, landscape.expansion.bin_slopes, box, walls, unit)
        descent, dual_move = dot(gradient, step.move), 1 - step.slopes - duals
        merit = landscape.merit(duals) if walls else reached
        goal = self._goal(pool.trial, step, box, lower, upper)

        precision = self._problem.precision
        distance = np.maximum(np.abs(descent), step.size) if not exact else np.abs(descent)
        enough = np.fmin(precision.distance, precision.relative * np.abs(merit) + 1e-17)
        settled = accepted & (distance < enough) & (damping < 1)
        stiffen = np.zeros(len(pool), bool)
        if walls:
            error = np.abs(dual_move * walls.empty).max(axis=0) / pool.stiffness
            missing = error > precision.wall
            settled &= ~missing
            stiffen = accepted & missing & (distance < 1e-2) & (error > 0.1 * pool.wall_error)
            pool.wall_error = np.where(accepted, error, pool.wall_error)
        if landscape.counts.impossible is not None:
            impossible = landscape.counts.impossible.any(axis=0)
            settled &= ~impossible
            stiffen |= accepted & impossible & (distance < 1e-3 + 1e-9 * merit)
        if self._kinked is not None:
            on_kink = (self._kinked & (goal == 0) & (pool.lower < pool.upper)).any(axis=0)
            settled, pool.other_side = settled & (pool.other_side | ~on_kink), settled

        pool.passes = pool.passes + 1
        hopeless = (pool.stiffness > _MAX_STIFFNESS) | (~accepted & (pool.passes == 1))
        ended: Mask = settled | hopeless | (pool.passes >= _MAX_PASSES) | (damping > 1e12)
        if ended.any():
            deviance = np.where(settled, np.maximum(merit + descent / 2, 0.0), pool.merit)
            outcome = Minimum(
                np.where(settled, goal, pool.base),
                np.where(hopeless & ~settled, np.inf, deviance),
                step.residual,
                np.where(settled, duals + dual_move, pool.duals),
                settled | (pool.stiffness > _MAX_STIFFNESS),
                pool.passes,
            )
            self._result.put(pool.row[ended], outcome.take(ended))
            if ended.all():
                return ended

        pool.slow = pool.slow + (accepted & (distance < 0.1) & (distance > -0.1 * pool.descent))
        pool.damping = damping
        fraction = self._first_fraction(pool.trial, step.move)
        trial = goal if fraction is None else np.where(fraction == 1, goal, pool.trial + fraction * step.move)
        self._proceed(pool, accepted, reached, trial, fraction, (step.move, duals, dual_move, merit, descent))
        if stiffen.any():
            pool.stiffness = np.where(stiffen, 30 * pool.stiffness, pool.stiffness)
            pool.merit = np.where(stiffen, np.inf, pool.merit)
        return ended

    def _proceed(
        self,
        pool: _Walkers,
        accepted: Mask,
        reached: Array,
        trial: Array,
        fraction: Array | None,
        news: tuple[Array, Array, Array, Array, Array],
    ) -> None:
        move, duals, dual_move, merit, descent = news
        if fraction is not None:
            move, dual_move, descent = move * fraction, dual_move * fraction, descent * fraction
        uphill = ~(descent < 1e-9)
        if accepted.all() and not uphill.any():
            pool.base, pool.trial, pool.move, pool.duals, pool.dual_move = (
                pool.trial,
                trial,
                move,
                duals,
                dual_move,
            )
            pool.merit, pool.descent, pool.correcting = merit, descent, ~accepted
            pool.fraction = np.ones(len(pool))
            return

        # In a curved valley a good step goes uphill, and the next one more than makes up for it.
        correcting = ~accepted & ~pool.correcting & (pool.fraction == 1) & ~uphill
        rise = reached - pool.merit - pool.fraction * pool.descent
        parabola = np.fmax(np.fmin(-0.5 * pool.fraction * pool.descent / rise, 0.5), 0.2)
        shorter = pool.fraction * np.where(pool.correcting, 0.4, parabola)
        pool.fraction = np.where(accepted | correcting, 1.0, shorter)
        pool.correcting = correcting
        pool.base = np.where(accepted, pool.trial, pool.base)
        for name, value in zip(
            ("move", "duals", "dual_move", "merit", "descent"),
            (move, duals, dual_move, merit, descent),
            strict=True,
        ):
            setattr(pool, name, np.where(accepted, value, getattr(pool, name)))
        pool.trial = np.where(accepted | correcting, trial, pool.base + pool.fraction * pool.move)

        stuck = np.where(accepted, uphill, pool.fraction < 1e-3)
        if stuck.any():
            pool.trial = np.where(stuck, pool.base, pool.trial)
            pool.damping = np.where(stuck, np.maximum(10 * pool.damping, 1.0), pool.damping)
            pool.fraction = np.where(stuck, 0.5, pool.fraction)
            pool.descent = np.where(stuck, 0.0, pool.descent)
            pool.move, pool.dual_move = (np.where(stuck, 0.0, part) for part in (pool.move, pool.dual_move))

    def _bounds(self, pool: _Walkers) -> tuple[Array, Array]:
        """Where one step may go: not across a kink, and not most of the way to a logarithm's pole."""
        lower, upper, x = pool.lower, pool.upper, pool.trial
        for term in self._likelihood.constraints:
            barrier = term.distribution.barrier(pool.data[term.data_rows])
            if barrier is not None:
                rows = term.means - self._likelihood.bins
                lower = lower.copy()
                lower[rows] = np.maximum(lower[rows], 0.2 * barrier * x[rows])
        if self._kinked is not None:
            negative = np.signbit(x)
            lower = np.where(self._kinked & ~negative, np.maximum(lower, 0.0), lower)
            upper = np.where(self._kinked & negative, np.minimum(upper, 0.0), upper)
        return lower, upper

    def _goal(self, x: Array, step: Step, box: tuple[Array, Array], lower: Array, upper: Array) -> Array:
        """The end of the step, exactly on any bound that it reaches, and facing the far side of a kink."""
        goal = np.where(step.move <= box[0], lower, np.where(step.move >= box[1], upper, x + step.move))
        if self._kinked is not None:
            goal = np.where(self._kinked & (goal == 0), np.copysign(0.0, -x), goal)
        return goal

    def _first_fraction(self, x: Array, move: Array) -> Array | None:
        """Interpolations are trusted for two standard deviations at a time, more when far out."""
        stretch = (np.abs(move) * self._interpolated / np.maximum(np.abs(x), 2.0)).max(axis=0, initial=0.0)
        return 1 / np.maximum(stretch, 1.0) if (stretch > 1).any() else None
