"""The formulas that a search leaves plausible. A band that allows for them all is an honest one."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from askfit.engine.finish.candidates import Found, written
from askfit.engine.finish.poles import has_unseen_pole
from askfit.engine.intervals.curve import Member
from askfit.engine.intervals.posterior import ErrorPosterior, LinearFit
from askfit.engine.intervals.uncertainty import MIN_DOF
from askfit.engine.model import Model
from askfit.expr.program import with_slopes
from askfit.expr.tree import number, with_shared
from askfit.seeds import random_stream
from askfit.solve.covariance import Covariance

TEMPERATURE = 1.5  # description length is too sure of itself. This is set on validation tables
LEAST_WEIGHT = 0.003  # of the best one's
MOST_TRIED, MOST_MEMBERS = 60, 30
SAME = 0.1  # standard errors. Curves and bands that agree so well everywhere are one function's
MAX_ERROR = 3  # It is a multiple of the range of y.
PROBES = 24


@np.errstate(all="ignore")
def plausible_members(ranked: Sequence[Found], chosen: Model) -> tuple[Member, ...]:
    """Each as it was before tidying. None if the data are exact, or many: `chosen` then will do."""
    data = chosen.data
    if ranked[0].is_perfect or len(data) > len(ranked[0].data) or chosen.dof < 1:
        return ()
    low, high = data.ends
    shares = np.linspace(-0.5, 1.5, PROBES)[:, None].repeat(data.variables, axis=1)
    probes = low + (high - low) * random_stream(0).permuted(shares, axis=0)
    between = (data.X[1:] + data.X[:-1]) / 2
    members: list[Member] = []
    seen: list[np.ndarray] = []
    for found in ranked[:MOST_TRIED]:
        weight = math.exp((ranked[0].nats - found.nats) / TEMPERATURE)
        if weight < LEAST_WEIGHT or len(members) == MOST_MEMBERS:
            break
        with suppress(ArithmeticError, ValueError):  # a constant overflows in the user's units
            template, values = written(found, data.X, patience=0)
            y, slopes = with_slopes(template, data.X, values)
            rss = float(np.sum(((y - data.y) * data.noise.weights) ** 2))
            variance = data.noise.variance(rss, len(values))
            unit_factor = Covariance.of(slopes.T * data.noise.weights).factor
            member = Member(template, values, factor := unit_factor * math.sqrt(variance), weight)
            band = np.array(member.at(probes))
            is_known = any(not (np.abs(band - other) > SAME * other[1]).any() for other in seen)
            if is_known or not (math.isfinite(rss) and np.isfinite(factor).all()):
                continue
            # A steep step between two rows has errors there that only its linearisation makes.
            if members and np.nanmax(member.at(between)[1]) > MAX_ERROR * np.ptp(data.y):
                continue
            if not has_unseen_pole(
                with_shared(template, dict(enumerate(map(number, values)))), data
            ):
                fit = LinearFit(data, y, slopes * data.noise.weights[:, None] @ unit_factor)
                members.append(_widened(member, fit, variance, chosen.dof_of_variance))
                seen.append(band)
    return tuple(members)


def _widened(member: Member, fit: LinearFit, variance: float, dof: float) -> Member:
    if fit.data.noise.is_stated or fit.dof < MIN_DOF or not fit.basis.size:
        return member
    factor = member.factor @ ErrorPosterior([fit]).widening(0, variance, dof)
    return member._replace(factor=factor) if np.isfinite(factor).all() else member
