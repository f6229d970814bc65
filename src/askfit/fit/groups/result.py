"""The test of whether groups differ: their own curves against one curve for all the rows.

What a fit by groups returns.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtrc, chdtri, fdtrc, fdtri, polygamma

from askfit.dataset import Dataset
from askfit.fit.intervals.curve import Curve
from askfit.fit.intervals.posterior import CLEAR_NATS, ErrorPosterior, solve_whitened
from askfit.fit.intervals.profile import Block, estimate, read_quantities
from askfit.fit.intervals.saved import band_to_json
from askfit.fit.intervals.uncertainty import MIN_DOF, linearise, shows_errors
from askfit.fit.model import Constant, Model, finite
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.result import (
    Goodness,
    Note,
    about_table,
    derived_to_json,
    lines_aside,
    matrix_to_json,
    warnings_among,
)
from askfit.solve.covariance import Covariance

SIGNIFICANCE = 0.05
MIN_MODERATED = 3  # From this many groups on, their variances are drawn toward each other.


class Difference(NamedTuple):
    """The result of an extra-sum-of-squares test."""

    test: str  # "F", or "chi2" where the errors' size is known
    statistic: float
    extra_dof: int
    dof: float
    p: float

    def to_json(self) -> dict[str, Any]:
        """Return plain values."""
        numbers = {"statistic": finite(self.statistic), "p": finite(self.p)}
        return self._asdict() | numbers | {"differ": self.p < SIGNIFICANCE}


def compare_groups(
    joint: Model, parts: Sequence[Model], pooled: RefittedFormula
) -> Difference | None:
    """Test the `joint` model against `pooled`, which is one curve under the same weights.

    `parts` are the fits that each have their own residual variance: the groups' models, or with
    shared constants the joint model alone. Returns None if no degree of freedom is left.
    """
    noise, extra = joint.data.noise, len(joint.data) - len(pooled.used) - joint.dof
    if small := too_small_to_test(parts):
        parts = [part for place, part in enumerate(parts) if place not in small]
        extra = sum(len(part.data) - part.dof for part in parts) - len(pooled.used)
    if extra < 1 or not (dof := _welch_dof(parts)) > 0:
        return None
    if all(map(shows_errors, parts)):
        gain, p, dof = _allowing_for_errors(parts, pooled, extra, dof)
    else:
        rss = float(np.sum((joint.residuals * noise.weights) ** 2))
        gain = max(pooled.rss - rss, 0.0) / max(joint.variance, 1e4 * noise.perfect_variance)
        p = float(_tail(gain, extra, dof))
    if dof == math.inf:
        return Difference("chi2", gain, extra, joint.dof, p)
    return Difference("F", gain / extra, extra, round(dof, 1), p)


def too_small_to_test(parts: Sequence[Model]) -> list[int]:
    """Return the places of the groups that the test leaves out.

    A group that is too small to tell its own variance would get a weight that means nothing.
    """
    large = [part for part in parts if part.dof >= MIN_DOF]
    if len(large) < 2 or not all(map(shows_errors, large)):
        return []
    return [place for place, part in enumerate(parts) if part.dof < MIN_DOF]


def _tail(gain: Any, extra: int, dof: float) -> Any:
    return chdtrc(extra, gain) if dof == math.inf else fdtrc(extra, dof, gain / extra)


def _welch_dof(parts: Sequence[Model]) -> float:
    """Return the degrees of freedom of the residual variance, by Welch and Satterthwaite."""
    if len(parts) == 1:
        return parts[0].dof_of_variance
    sizes = np.array([np.mean(p.variance / p.data.noise.weights**2) / len(p.data) for p in parts])
    return float(1 / np.sum((sizes / sizes.sum()) ** 2 / [p.dof_of_variance for p in parts]))


def _allowing_for_errors(
    parts: Sequence[Model], pooled: RefittedFormula, extra: int, dof: float
) -> tuple[float, float, float]:
    """Run the test under each error structure, and average its p-values over their posterior.

    Returns the gain in chi-squared that would give this p-value, the p-value, and the dof.
    """
    # A false difference does more harm than a wide interval, so the prior is a cautious one.
    posterior = ErrorPosterior([linearise(part) for part in parts], is_cautious=True)
    variances = np.array([posterior.variances(index) for index in range(len(parts))])
    if len(parts) >= MIN_MODERATED:
        variances = _moderated(variances, posterior)
    directions = Covariance.of(pooled.jacobian).factor
    products, separate, widened = np.zeros(1), np.zeros(1), np.zeros(1)
    is_correlated = posterior.log_bayes_factor > CLEAR_NATS
    for index, (part, (data, _, basis)) in enumerate(zip(parts, posterior.fits, strict=True)):
        curve, jacobian = pooled.at(data.X[:, : data.inputs])
        columns = np.column_stack([jacobian @ directions, data.y - curve])
        columns *= data.noise.weights[:, None]
        if is_correlated:
            widening = posterior.widening(index, part.variance, part.dof_of_variance)
            projected = np.linalg.solve(widening, basis.T @ columns)
            widened = widened + projected.T @ projected / part.variance
        whitened, _ = posterior.whiten(index, columns)
        products = products + whitened / variances[index][:, None, None]
        separate = separate + posterior.solutions[index].rss / variances[index]
    gains = np.nan_to_num(solve_whitened(products)[2] - separate).clip(0)
    if is_correlated:
        # AR(1) may describe the correlation only roughly, which misleads a test that relies on it.
        # So the test claims no more than the constants' own intervals support.
        gains = gains.clip(max=solve_whitened(widened[None])[2])
    p = min(float(posterior.probabilities @ _tail(gains, extra, dof)), 1.0)
    if p < 1e-300:
        return float(gains[posterior.probabilities.argmax()]), p, dof
    return float(chdtri(extra, p) if dof == math.inf else extra / fdtri(dof, extra, p)), p, dof


def _moderated(variances: np.ndarray, posterior: ErrorPosterior) -> np.ndarray:
    """Shrink (groups, structures) variances toward their mean, as far as chance explains them.

    Weights from a few rows each would make many identical groups seem to differ. This is the
    empirical Bayes estimate of Smyth (2004), with the prior's strength from a moment of the logs.
    """
    dofs = np.array([fit.dof for fit in posterior.fits])[:, None]
    # Each group's weights have a scale of their own, which is taken out first.
    units = np.array([posterior.scale(index) for index in range(len(dofs))])
    variances = variances * units
    excess = np.log(variances).var(axis=0, ddof=1) - polygamma(1, dofs / 2).mean()
    prior_dof = 1 + 2 / excess.clip(1e-6)
    typical = np.exp(np.log(variances).mean(axis=0) + (1 / dofs + 1 / (3 * dofs**2)).mean())
    typical = np.minimum(typical, (dofs * variances).sum(axis=0) / dofs.sum())
    return (prior_dof * typical + dofs * variances) / (prior_dof + dofs) / units


MAX_COVARIANCE = 300  # constants; a larger matrix would fill most of the JSON


class Group(NamedTuple):
    """One group's rows under the formula. Its model's constants have their plain names."""

    name: str
    model: Model
    curve: Curve
    notes: tuple[Note, ...] = ()  # those on this group alone, which the whole result repeats


@dataclass(frozen=True)
class GroupedResult:
    """Each group's curve, and all their constants as one model."""

    data: Dataset  # the rows that were fitted
    groups: tuple[Group, ...]
    joint: Model  # of those rows, with all the groups' constants
    shared: tuple[str, ...]
    blocks: tuple[Block, ...]  # the groups' constants, if each group has its own variance
    difference: Difference | None
    notes: tuple[Note, ...] = ()
    outliers: Dataset | None = None
    derived: tuple[Constant, ...] = ()
    form_nats: float = 0.0  # what it cost to find the form, if it was searched for
    left_out: tuple[str, ...] = ()  # the labels of the groups that could not be fitted

    @property
    def set_aside(self) -> list[int]:
        """The lines of the rows that were not fitted."""
        return lines_aside(self.outliers, self.data)

    @property
    def goodness(self) -> Goodness:
        """Of all the groups together."""
        return Goodness.of([group.model for group in self.groups] if self.blocks else [self.joint])

    def deriving(self, texts: Sequence[str]) -> Self:
        """With these, as in "ratio=Vm[treated]/Vm[control]". A plain Vm is each group's."""
        apart, spelled = {*self.groups[0].model.names} - {*self.joint.names}, []
        for text in texts:
            name, equals, formula = text.partition("=")
            plain = re.compile(rf"(?<![\w\[])({'|'.join(apart) or '$^'})(?![\w\[\]])")
            if not plain.search(formula):
                spelled.append(text)
                continue
            apart.add(re.escape(name := name.strip()))
            for label, *_ in self.groups:
                own = plain.sub(r"\1[" + label.replace("\\", r"\\") + "]", formula)
                spelled.append(f"{name}[{label}]{equals}{own}")
        quantities = read_quantities(spelled, self.joint.names)
        derived = (estimate(self.joint, *quantity, blocks=self.blocks) for quantity in quantities)
        return replace(self, derived=tuple(derived))

    def to_json(self) -> dict[str, Any]:
        """Plain values, under the keys that docs/fitting.md lists."""
        own_notes = {note for group in self.groups for note in group.notes}
        common = [note for note in self.notes if note not in own_notes]
        groups = [
            {"name": name, **model.to_json(), "latex": model.latex(with_y=True)}
            | {"points": len(model.data), "band": band_to_json(curve)}
            | {"warnings": warnings_among([*common, *notes])}
            for name, model, curve, notes in self.groups
        ]
        covariance = self.joint.covariance
        chi2 = self.joint.chi2 if self.data.noise.has_sigmas else None
        return {
            "template": groups[0]["template"],
            "constants": [constant.to_json() for constant in self.joint.constants],
            "rss": finite(self.joint.rss),
            "chi2": finite(chi2),
            **about_table(self.data),
            **self.goodness.to_json(),
            "covariance": matrix_to_json(covariance) if len(covariance) <= MAX_COVARIANCE else None,
            "derived": [derived_to_json(quantity) for quantity in self.derived],
            "shared": list(self.shared),
            "difference": self.difference and self.difference.to_json(),
            "set_aside": self.set_aside,
            "notes": [note.text for note in self.notes],
            "warnings": warnings_among(self.notes),
            "by": self.data.group_column or None,
            "left_out": list(self.left_out),
            "groups": groups,
        }


def without_groups(data: Dataset, labels: Collection[str]) -> Dataset:
    """Return the rows that belong to none of these groups."""
    assert data.groups is not None
    return data[np.array([label not in labels for label in data.groups], bool)]
