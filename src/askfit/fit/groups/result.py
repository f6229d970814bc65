"""This module holds the result of a fit by groups, and the test of whether the groups differ.

The test is an extra-sum-of-squares F test of the groups' own curves against one curve for all the
rows. It is Welch's where each group has its own variance, and a chi-squared test where the errors'
size is known. Unless the user stated the errors, its p-value is averaged over the ways in which
they may be correlated or unequal. Proportions get a likelihood-ratio test, and repeated measures a
Wald test that counts subjects.
"""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtrc, chdtri, fdtrc, fdtri, polygamma

from askfit.dataset import Dataset
from askfit.error_models import EXACT_MARGIN
from askfit.fit.intervals.curve import Curve
from askfit.fit.intervals.posterior import CLEAR_NATS, ErrorPosterior, Solutions
from askfit.fit.intervals.profile import VarianceBlock, estimate, read_quantities
from askfit.fit.intervals.saved import band_to_json
from askfit.fit.intervals.subjects import Subjects, basis_of
from askfit.fit.intervals.uncertainty import MIN_DOF, linearise, shows_errors
from askfit.fit.model import Constant, Model, finite
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.result import (
    Goodness,
    Note,
    count_subjects,
    derived_to_json,
    describe_table,
    excluded_lines,
    lack_of_fit,
    matrix_to_json,
    warnings_among,
)
from askfit.solve.covariance import Covariance

SIGNIFICANCE = 0.05  # Below this p-value, the groups are said to differ.
MIN_MODERATED_GROUPS = 3  # From this many groups on, their variances are shrunk toward each other.
MAX_SAVED_COVARIANCE = 300  # With more constants, their covariance would fill most of the JSON.


class Group(NamedTuple):
    """This is the fit of one group. Its constants have their plain names, such as Vm."""

    name: str  # the group's label
    model: Model
    curve: Curve
    notes: tuple[Note, ...] = ()  # These do not name the group. `notes_on_groups` adds that.
    outliers: tuple[int, ...] = ()  # the lines of those that its notes name


class Difference(NamedTuple):
    """This is the outcome of the test of whether the groups differ."""

    test: str  # It is "F", or "chi2" where the errors' size is known.
    statistic: float
    extra_dof: int  # The groups' curves have this many more constants than one curve has.
    dof: float  # the residual degrees of freedom
    p: float

    def to_json(self) -> dict[str, Any]:
        """Return the outcome as JSON values."""
        numbers = {"statistic": finite(self.statistic), "p": finite(self.p)}
        return self._asdict() | numbers | {"differ": self.p < SIGNIFICANCE}


@dataclass(frozen=True)
class GroupedResult:
    """A fit by groups returns each group's curve, and all their constants as one joint model."""

    data: Dataset  # the rows that were fitted
    groups: tuple[Group, ...]
    joint: Model  # It has all the groups' constants, with names such as Vm[treated].
    shared: tuple[str, ...]  # the names of the constants that the groups share
    blocks: tuple[VarianceBlock, ...]  # There is one for each group, unless constants are shared.
    difference: Difference | None  # It is None if too few rows are left for the test.
    notes: tuple[Note, ...] = ()  # They include the groups' notes.
    outliers: Dataset | None = None  # the rows that were excluded
    derived: tuple[Constant, ...] = ()  # the quantities that the user asked to have derived
    form_nats: float = 0.0  # the description length of the form, if it was searched for
    left_out: tuple[str, ...] = ()  # the labels of the groups that could not be fitted

    @property
    def set_aside(self) -> list[int]:
        """Return the line numbers of the outliers that were excluded."""
        return excluded_lines(self.outliers, self.data)

    @property
    def goodness(self) -> Goodness:
        """Return the goodness of fit of all the groups together."""
        return Goodness.of(self.parts)

    @property
    def parts(self) -> list[Model]:
        """Return the fits that each have a residual variance of their own."""
        return [group.model for group in self.groups] if self.blocks else [self.joint]

    def deriving(self, texts: Sequence[str]) -> Self:
        """Return the result with derived quantities, such as "ratio=Vm[treated]/Vm[control]".

        One that uses the plain name of an unshared constant, such as Vm, is derived for each group.
        """
        per_group, expanded = {*self.groups[0].model.names} - {*self.joint.names}, []
        for text in texts:
            name, equals, formula = text.partition("=")
            plain_name = re.compile(rf"(?<![\w\[])({'|'.join(per_group) or '$^'})(?![\w\[\]])")
            if not plain_name.search(formula):
                expanded.append(text)
                continue
            per_group.add(re.escape(name.strip()))  # Later quantities may use this one.
            for group in self.groups:
                labelled = plain_name.sub(r"\1[" + group.name.replace("\\", r"\\") + "]", formula)
                expanded.append(f"{name.strip()}[{group.name}]{equals}{labelled}")
        quantities = read_quantities(expanded, self.joint.names)
        derived = (estimate(self.joint, q.name, q.tree, blocks=self.blocks) for q in quantities)
        return replace(self, derived=tuple(derived))

    def to_json(self) -> dict[str, Any]:
        """Return the documented output of `askfit fit --by COLUMN --json`."""
        on_groups = set(notes_on_groups(self.groups))
        on_whole = [note for note in self.notes if note not in on_groups]
        groups = [
            {"name": group.name, **group.model.to_json()}
            | {"points": len(group.model.data), "subjects": count_subjects(group.model.data)}
            | {"band": band_to_json(group.curve)}
            | {"warnings": warnings_among([*on_whole, *notes_on_groups([group])])}
            for group in self.groups
        ]
        covariance = self.joint.covariance
        is_small = len(covariance) <= MAX_SAVED_COVARIANCE
        return {
            **{key: groups[0][key] for key in ("template", "template_text", "template_latex")},
            "constants": [constant.to_json() for constant in self.joint.constants],
            "rss": finite(self.joint.rss),
            "chi2": finite(self.joint.chi2) if self.data.noise.has_sigmas else None,
            **describe_table(self.data),
            **self.goodness.to_json(),
            "lack_of_fit": (test := lack_of_fit(self.joint)) and test._asdict(),
            "covariance": matrix_to_json(covariance) if is_small else None,
            "derived": [derived_to_json(quantity) for quantity in self.derived],
            "shared": list(self.shared),
            "difference": self.difference and self.difference.to_json(),
            "set_aside": self.set_aside,
            "outliers": sorted({*self.set_aside, *(n for g in self.groups for n in g.outliers)}),
            "widening": finite(max(model.widening for model in self.parts)),
            "notes": [note.text for note in self.notes],
            "warnings": warnings_among(self.notes),
            "by": self.data.sources.get("by") or None,
            "left_out": list(self.left_out),
            "groups": groups,
        }


def name_groups(labels: Sequence[str]) -> str:
    """Return "group a" or "groups a, b and c", for use in a sentence."""
    *others, last = labels
    return f"groups {', '.join(others)} and {last}" if others else f"group {last}"


def notes_on_groups(groups: Sequence[Group]) -> list[Note]:
    """Return each distinct note of these groups once, naming the groups that it applies to."""
    labels: dict[Note, list[str]] = {}
    for group in groups:
        for note in group.notes:
            labels.setdefault(note, []).append(group.name)
    return [Note(note.code, f"In {name_groups(labels[note])}: {note.text}") for note in labels]


def without_groups(data: Dataset, labels: Collection[str]) -> Dataset:
    """Return the rows that belong to none of these groups."""
    assert data.groups is not None
    return data[np.array([label not in labels for label in data.groups], bool)]


def compare_groups(
    joint: Model, parts: Sequence[Model], pooled: RefittedFormula
) -> Difference | None:
    """Test the `joint` model against `pooled`, which is one curve under the same weights.

    `parts` are the fits that each have their own residual variance: the groups' models, or with
    shared constants the joint model alone. Return None if no degree of freedom is left.
    """
    if joint.data.subjects is not None:
        return _test_on_subjects(joint, pooled)
    extra_dof = len(joint.data) - len(pooled.used) - joint.dof
    if pooled.data.noise.kind == "binomial":
        return _test_on_proportions(parts, pooled, extra_dof) if extra_dof > 0 else None
    if too_small := too_small_to_test(parts):
        parts = [part for index, part in enumerate(parts) if index not in too_small]
        extra_dof = sum(len(part.data) - part.dof for part in parts) - len(pooled.used)
    if extra_dof < 1 or not (dof := _welch_dof(parts)) > 0:
        return None
    if all(map(shows_errors, parts)):
        chi2, p = _averaged_test(parts, pooled, extra_dof, dof)
    else:
        variance = max(joint.variance, EXACT_MARGIN * joint.data.noise.perfect_variance)
        chi2 = max(pooled.rss - joint.weighted_rss, 0.0) / variance
        p = float(_p_value(chi2, extra_dof, dof))
    if dof == math.inf:
        return Difference("chi2", chi2, extra_dof, joint.dof, p)
    return Difference("F", chi2 / extra_dof, extra_dof, round(dof, 1), p)


def _test_on_subjects(joint: Model, pooled: RefittedFormula) -> Difference | None:
    """Test the directions in which the joint model can leave one curve, by a Wald test."""
    data, basis = joint.data, basis_of(joint)
    curve, jacobian = pooled.at(data.X[:, : data.inputs])
    jacobian *= data.noise.weights[:, None]
    common = jacobian @ Covariance.of(jacobian.T).factor
    if (extra_dof := basis.shape[1] - common.shape[1]) < 1:
        return None
    contrasts = np.linalg.svd(basis.T @ common)[0][:, -extra_dof:]
    values = ((data.y - curve) * data.noise.weights) @ basis @ contrasts
    test = Subjects(data, basis).test(contrasts, values, joint.residuals * data.noise.weights)
    if math.isnan(test.p):
        return None
    return Difference("F", test.statistic, extra_dof, round(test.dof, 1), test.p)


def _test_on_proportions(
    parts: Sequence[Model], pooled: RefittedFormula, extra_dof: int
) -> Difference:
    """Test the drop in deviance, which is divided by any overdispersion of all the groups."""
    noise, dof = pooled.data.noise, sum(part.dof for part in parts)
    drop = np.sum(noise.residuals(pooled.at(pooled.data.X)[0]) ** 2)
    drop -= sum(np.sum(p.data.noise.residuals(p.data.y - p.residuals) ** 2) for p in parts)
    dispersion = noise.variance_for_intervals(sum(part.weighted_rss for part in parts), dof)
    chi2 = max(float(drop), 0.0) / dispersion
    if dispersion == 1:
        return Difference("chi2", chi2, extra_dof, dof, float(_p_value(chi2, extra_dof, math.inf)))
    return Difference("F", chi2 / extra_dof, extra_dof, dof, float(_p_value(chi2, extra_dof, dof)))


def too_small_to_test(parts: Sequence[Model]) -> list[int]:
    """Return the indices of the groups that the test leaves out, provided that two others remain.

    A group that is too small to estimate its own variance would get a meaningless weight.
    """
    large = [part for part in parts if part.dof >= MIN_DOF]
    if len(large) < 2 or not all(map(shows_errors, large)):
        return []
    return [index for index, part in enumerate(parts) if part.dof < MIN_DOF]


def _p_value(chi2: Any, extra_dof: int, dof: float) -> Any:
    """Return the p-value of a drop in chi-squared, which may be an array."""
    return chdtrc(extra_dof, chi2) if dof == math.inf else fdtrc(extra_dof, dof, chi2 / extra_dof)


def _welch_dof(parts: Sequence[Model]) -> float:
    """Return the Welch-Satterthwaite degrees of freedom of the residual variance."""
    if len(parts) == 1:
        return parts[0].dof_of_variance
    terms = np.array([np.mean(p.variance / p.data.noise.weights**2) / len(p.data) for p in parts])
    return float(1 / np.sum((terms / terms.sum()) ** 2 / [p.dof_of_variance for p in parts]))


def _averaged_test(
    parts: Sequence[Model], pooled: RefittedFormula, extra_dof: int, dof: float
) -> tuple[float, float]:
    """Run the test under each error structure, and average its p-values over their posterior.

    Return the drop in chi-squared that corresponds to the averaged p-value, and that p-value.
    """
    # A false difference does more harm than a wide interval, so the prior is the cautious one.
    posterior = ErrorPosterior([linearise(part) for part in parts], is_cautious=True)
    variances = np.array([posterior.variances(index) for index in range(len(parts))])
    if len(parts) >= MIN_MODERATED_GROUPS:
        variances = _moderated(variances, posterior)
    directions = Covariance.of(pooled.jacobian).factor
    is_correlated = posterior.log_bayes_factor > CLEAR_NATS
    # The pooled curve is linearised too, and its cross-products are summed over the parts.
    products, widened_products, separate_chi2 = np.zeros(1), np.zeros(1), np.zeros(1)
    for index, (part, fit) in enumerate(zip(parts, posterior.fits, strict=True)):
        curve, jacobian = pooled.at(fit.data.X[:, : fit.data.inputs])
        columns = np.column_stack([jacobian @ directions, fit.data.y - curve])
        columns *= fit.data.noise.weights[:, None]
        if is_correlated:
            widening = posterior.widening(index, part.variance, part.dof_of_variance)
            projected = np.linalg.solve(widening, fit.basis.T @ columns)
            widened_products = widened_products + projected.T @ projected / part.variance
        whitened, _ = posterior.whiten(index, columns)
        products = products + whitened / variances[index][:, None, None]
        separate_chi2 = separate_chi2 + posterior.solutions(index).rss / variances[index]
    drops = np.nan_to_num(Solutions.of(products).rss - separate_chi2).clip(0)  # (structures,)
    if is_correlated:
        # AR(1) may describe the correlation only roughly, which misleads a test that relies on it.
        # So the test claims no more than the constants' own intervals support.
        drops = drops.clip(max=Solutions.of(widened_products[None]).rss)
    p = min(float(posterior.probabilities @ _p_value(drops, extra_dof, dof)), 1.0)
    if p < 1e-300:  # The p-value is too small to invert.
        return float(drops[posterior.probabilities.argmax()]), p
    chi2 = chdtri(extra_dof, p) if dof == math.inf else extra_dof / fdtri(dof, extra_dof, p)
    return float(chi2), p


def _moderated(variances: np.ndarray, posterior: ErrorPosterior) -> np.ndarray:
    """Shrink variances, (groups, structures), toward their mean as far as chance explains them.

    Weights from a few rows each would make many identical groups seem to differ. This is the
    empirical Bayes estimate of Smyth (2004), with the prior's strength from a moment of the logs.
    """
    dofs = np.array([fit.dof for fit in posterior.fits])[:, None]
    # Each group's weights have a scale of their own, which is taken out first.
    units = np.array([posterior.variance_units(index) for index in range(len(dofs))])
    variances = variances * units
    excess = np.log(variances).var(axis=0, ddof=1) - polygamma(1, dofs / 2).mean()
    prior_dof = 1 + 2 / excess.clip(1e-6)
    # The geometric mean is corrected for the bias of a log variance, up to the pooled variance.
    prior = np.exp(np.log(variances).mean(axis=0) + (1 / dofs + 1 / (3 * dofs**2)).mean())
    prior = np.minimum(prior, (dofs * variances).sum(axis=0) / dofs.sum())
    return (prior_dof * prior + dofs * variances) / (prior_dof + dofs) / units
