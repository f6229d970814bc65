"""`fit_groups` fits one formula to each group of rows, such as each subject or each treatment.

Every group has its own constants, except for those that the user asks to share. With none shared,
the groups are fitted one by one, and each has its own residual variance. With shared constants they
are one least-squares problem with one variance, which is often called a global fit.

Either way the result has a joint model, so that a derived quantity can compare groups. For that, X
gains an indicator column for each group, which is 1 in its rows and 0 elsewhere. A constant Vm that
is not shared becomes Vm[a]*is_a + Vm[b]*is_b, and the result is a formula like any other.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from askfit.dataset import Column, Dataset
from askfit.error_models import GivenNoise
from askfit.errors import InputError
from askfit.expr.readable import folded
from askfit.expr.tree import apply, shared, variable, with_shared
from askfit.fit.fitting import fit_parametric, notes_on_constants, outlier_rule_of, with_notes
from askfit.fit.groups.result import (
    Group,
    GroupedResult,
    compare_groups,
    name_groups,
    notes_on_groups,
    too_small_to_test,
    without_groups,
)
from askfit.fit.groups.selection import find_common_form, select_common_errors
from askfit.fit.intervals.curve import Curve, WeightedModel, scatter_of, with_uncertain_jumps
from askfit.fit.intervals.profile import MAX_CONSTANTS, VarianceBlock
from askfit.fit.intervals.uncertainty import (
    with_intervals,
    with_pooled_intervals,
    with_subject_covariance,
)
from askfit.fit.model import Model, with_values
from askfit.fit.options import Options
from askfit.fit.parametric.fitter import ParametricFitter
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.postprocessing.notes import notes_on_errors
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.postprocessing.rounding import drop_insignificant_digits
from askfit.fit.result import FitResult, Note
from askfit.fit.selection import with_initial_weights

MAX_GROUPS = 1000
MAX_SHARING_GROUPS = 100  # They are fitted as one problem, whose cost grows as their number cubed.
# With shared constants, a group's separate fit is only an initial guess. These notes still hold.
OUTLIER_CODES = ("set_aside", "far_point")
# All the groups have one error model, so these notes are given once for the whole fit.
ERROR_MODEL_CODES = ("relative_noise", "combined_noise", "poisson_noise", "lognormal_noise")

# The key is a group's label. None stands for a group that has enough rows only given the shared
# constants.
GroupFits = dict[str, FitResult | None]
Failures = dict[str, str]  # This says why each of these groups cannot be fitted.


@np.errstate(all="ignore")
def fit_groups(data: Dataset, options: Options, shared: Sequence[str] = ()) -> GroupedResult:
    """Fit each group in `data.groups`, with one value for each constant that `shared` names.

    If the options have no formula, one form that suits every group is searched for. A group that
    cannot be fitted is left out, and a note names it.
    """
    data = all_rows = options.applied_to(data)
    labels = _checked_labels(data, shared)
    searched_fit, form_nats = None, 0.0
    notes: list[Note] = []
    if not options.formula:
        form = find_common_form([data[data.in_group(label)] for label in labels], options)
        searched_fit, form_nats = form.like, form.form_nats
        notes += _notes_on_search(form.formula.label, form.outlier_lines, data)
        data = data[~np.isin(data.lines, form.outlier_lines)]
        options = replace(options, formula=form.formula, selected_errors=form.errors, without=())
    assert options.formula
    _check_constants(options.formula.names, shared)

    # One curve for all the rows settles the origin of x, and the order of similar terms.
    fitter = ParametricFitter(options.formula, options.known, options.effort, options.seed)
    fitter = replace(fitter, like=searched_fit)
    pooled, failures = _fit_pooled(fitter, data, labels)
    group_effort = options.effort / math.sqrt(len(labels))
    fitter = replace(fitter, like=searched_fit or pooled, effort=group_effort)

    # Each group is fitted separately, under an error model that they all share.
    parts = {label: data[data.in_group(label)] for label in labels if label not in failures}
    if not options.error_model and not data.noise.has_sigmas:
        errors = select_common_errors(fitter, [*parts.values()], outlier_rule_of(options))
        options = replace(options, selected_errors=errors)
    fits: GroupFits = {}
    for label, part in parts.items():
        try:
            fits[label] = _fit_group(part, fitter, options, shared)
        except InputError as error:
            failures[label] = str(error)
    if not fits:
        raise InputError(f"No group can be fitted. In group {labels[0]}: {failures[labels[0]]}")
    fits = _with_intervals_and_notes(fits, options, profiled=not shared)
    notes += _notes_on_failures(failures)
    labels = list(fits)
    excluded = [line for fit in fits.values() if fit for line in fit.set_aside]
    data = without_groups(data[~np.isin(data.lines, excluded)], failures)

    # The joint model is fitted if constants are shared, and otherwise assembled.
    pooled_model = fitter.model(pooled)
    formula = fitter.formula._replace(template=pooled_model.template)
    problem = _JointProblem(formula, data, labels, common={*shared, *options.known.fixed})
    blocks: list[VarianceBlock] = []
    if shared:
        joint = _fit_jointly(problem, fits, pooled_model.values, options)
        groups = list(_split_into_groups(joint, problem, pooled_model))
        notes += notes_on_constants(fitter, pooled_model)
        on_joint = with_notes(FitResult(joint.data, joint, ()), options, on_inputs=False).notes
        notes += [note for note in on_joint if note.code not in ERROR_MODEL_CODES]
    else:
        groups = [Group(label, fit.chosen, fit.curve) for label, fit in fits.items() if fit]
        joint, blocks = _join_separate_fits(problem, groups)
    groups = [_with_own_notes(group, fits[group.name], shared) for group in groups]
    notes += notes_on_groups(groups)
    errors = options.error_model or data.noise.kind
    data = data.with_errors(errors, joint.predict(joint.data.X), joint.dof)
    if data.x_sigma is None:
        notes += notes_on_errors(data.noise, with_sizes=bool(shared))

    # The joint model is tested against one curve under the same weights.
    X = np.ascontiguousarray(joint.data.X[:, : data.variables])
    one_curve = fitter.extend(pooled, replace(data, X=X, noise=joint.data.noise, x_sigma=None))
    if errors == "binomial":  # Weights near 0 and 1 change too fast for that.
        one_curve = fitter.extend(one_curve, data).reweighed().within(fitter.bounds)
    tested = [joint] if shared else [group.model for group in groups]
    if small := [labels[index] for index in too_small_to_test(tested)]:
        text = f"The test between groups leaves out {name_groups(small)}, with too few rows."
        notes.append(Note("not_tested", text))
    difference = compare_groups(joint, tested, one_curve)
    if data.subjects is not None and not difference:
        notes.append(Note("not_tested", "The subjects are too few to test whether groups differ."))
    return GroupedResult(
        data=data,
        groups=tuple(groups),
        joint=joint,
        shared=tuple(shared),
        blocks=tuple(blocks),
        difference=difference,
        notes=tuple(notes),
        outliers=without_groups(all_rows[~np.isin(all_rows.lines, data.lines)], failures),
        form_nats=form_nats,
        left_out=tuple(failures),
    )


def _checked_labels(data: Dataset, shared: Sequence[str]) -> list[str]:
    """Return the groups' labels in the file's order. Raise InputError for too few or too many."""
    assert data.groups is not None
    labels = list(dict.fromkeys(data.groups[data.lines.argsort()].tolist()))
    count = len(labels)
    if not 2 <= count <= MAX_GROUPS:
        raise InputError(f"--by needs 2 to {MAX_GROUPS:,} groups, but that column has {count:,}.")
    if shared and count > MAX_SHARING_GROUPS:
        raise InputError(
            f"--shared takes up to {MAX_SHARING_GROUPS} groups, but there are {count:,}. "
            "Drop it, or give those constants their common values with --fix."
        )
    if data.subjects is not None and count > MAX_SHARING_GROUPS:
        raise InputError(f"--subject takes up to {MAX_SHARING_GROUPS} groups, not {count:,}.")
    if data.subjects is not None and len({*zip(data.groups, data.subjects, strict=True)}) == count:
        raise InputError(
            "Each group is a single subject, so no error between subjects can be estimated. Use "
            "--by alone to fit each subject, or --subject alone to fit one curve to them all."
        )
    return labels


def _check_constants(names: Sequence[str], shared: Sequence[str]) -> None:
    """Raise InputError if the formula has no constants, or lacks one that is to be shared."""
    if unknown := [name for name in shared if name not in names]:
        valid = ", ".join(names) or "none"
        raise InputError(f"The formula has no constant {unknown[0]} to share. It has {valid}.")
    if not names:
        raise InputError("The formula has no constant in which groups could differ.")


def _fit_pooled(
    fitter: ParametricFitter, data: Dataset, labels: Sequence[str]
) -> tuple[RefittedFormula, Failures]:
    """Fit one curve to all the groups that allow it, and return why each of the others does not."""
    failures: Failures = {}
    with suppress(InputError):
        return fitter.search(data), failures
    for label in labels:
        try:
            fitter.search(data[data.in_group(label)], effort_fraction=1 / len(labels))
        except InputError as error:
            failures[label] = str(error)
    rest = data if len(failures) == len(labels) else without_groups(data, failures)
    return fitter.search(rest), failures


def _fit_group(
    part: Dataset, fitter: ParametricFitter, options: Options, shared: Sequence[str]
) -> FitResult | None:
    """Fit one group alone. Return None if it has enough rows only given the `shared` constants."""
    names = fitter.formula.names
    if shared and len({*names} - {*shared, *options.known.fixed}) <= len(part) <= len(names):
        return None
    return fit_parametric(fitter, part, options)


def _with_intervals_and_notes(fits: GroupFits, options: Options, profiled: bool) -> GroupFits:
    """Add intervals and notes to the groups' fits. All their residuals inform each one's errors."""
    fitted = {label: fit for label, fit in fits.items() if fit}
    models = with_pooled_intervals([fit.chosen for fit in fitted.values()], profiled)
    return fits | {
        label: with_notes(replace(fit, chosen=model, candidates=(model,)), options)
        for (label, fit), model in zip(fitted.items(), models, strict=True)
    }


def _with_own_notes(group: Group, fit: FitResult | None, shared: Sequence[str]) -> Group:
    """Give a group the outliers of its separate fit, and the notes that belong in the result."""
    if not fit:
        return group
    notes = [note for note in fit.notes if note.code not in ERROR_MODEL_CODES]
    return group._replace(
        notes=tuple(note for note in notes if not shared or note.code in OUTLIER_CODES),
        outliers=() if fit.outliers is None else tuple(fit.outliers.lines.tolist()),
    )


def _notes_on_failures(failures: Failures) -> Iterator[Note]:
    """Yield one note for all the groups that failed for the same reason."""
    for reason in dict.fromkeys(failures.values()):
        labels = [label for label in failures if failures[label] == reason]
        verb = "was" if len(labels) == 1 else "were"
        yield Note("not_fitted", f"The {name_groups(labels)} {verb} left out. {reason}")


def _notes_on_search(label: str, outlier_lines: np.ndarray, data: Dataset) -> Iterator[Note]:
    """Yield notes on the search for a common form. `label` is a law's name, or "search"."""
    text = "One form was searched for and fitted to every group. The intervals take it as given."
    yield Note("searched", text if label == "search" else f"{text} It is the law {label}.")
    if len(outlier_lines):
        lines = f"{data.line_word} {', '.join(map(str, np.sort(outlier_lines)))}"
        yield Note("set_aside", f"Points far from the rest were excluded as outliers: {lines}.")


class _JointProblem:
    """This writes all the groups as one least-squares problem.

    The *plain* formula and data have no indicators. `common` names the constants that have one
    value in all the groups.
    """

    def __init__(
        self, formula: UserFormula, data: Dataset, labels: Sequence[str], common: Collection[str]
    ) -> None:
        self.plain_formula, self.plain_data = formula, data
        self.labels, self.common = labels, common
        joint_names = [
            [name if name in common else f"{name}[{label}]" for label in labels]
            for name in formula.names
        ]
        self.names = tuple(dict.fromkeys(name for row in joint_names for name in row))
        index_of = {name: index for index, name in enumerate(self.names)}
        # This is (groups, plain constants), and gives each one's index among the joint constants.
        self.indices = np.array([[index_of[name] for name in row] for row in joint_names], int).T

    @cached_property
    def formula(self) -> UserFormula:
        """Return the formula in the joint constants and the indicators."""
        plain, leaves = self.plain_formula, {}
        for constant, indices in enumerate(self.indices.T.tolist()):
            terms = [
                apply("mul", shared(index), variable(self.plain_data.variables + group))
                for group, index in enumerate(indices)
            ]
            if plain.names[constant] in self.common:
                terms = [shared(indices[0])]
            leaves[constant] = reduce(partial(apply, "add"), terms)
        return UserFormula(with_shared(plain.template, leaves), self.names)

    @cached_property
    def data(self) -> Dataset:
        """Return the rows with an indicator column for each group."""
        data = self.plain_data
        indicators = np.column_stack([data.in_group(label) for label in self.labels]).astype(float)
        X, columns = np.hstack([data.X, indicators]), (*data.x_columns, *map(Column, self.labels))
        return replace(data, X=X, x_columns=columns, indicators=len(self.labels))

    def values(self, by_group: np.ndarray) -> np.ndarray:
        """Return the joint constants from (groups, plain constants). A shared one is the median."""
        return np.array([np.median(by_group[self.indices == i]) for i in range(len(self.names))])

    def constraints(self, plain: Constraints) -> Constraints:
        """Return the fixed values and bounds, repeated for each group's copy of a constant."""

        def repeated(part: Mapping[str, Any]) -> dict[str, Any]:
            indices = {name: self.indices[:, self.plain_formula.names.index(name)] for name in part}
            return {self.names[index]: part[name] for name in part for index in indices[name]}

        return Constraints(fixed=repeated(plain.fixed), bounds=repeated(plain.bounds))


def _fit_jointly(
    problem: _JointProblem, fits: GroupFits, pooled_values: np.ndarray, options: Options
) -> Model:
    """Fit the joint problem from the separate fits and from the pooled one, and keep the better."""
    fitter = ParametricFitter(problem.formula, problem.constraints(options.known))
    fitter.check_rows(problem.data)
    data = with_initial_weights(problem.data, options.error_model or problem.data.noise.kind)
    separate = np.array([fit.chosen.values if fit else pooled_values for fit in fits.values()])
    guesses = separate, np.tile(pooled_values, (len(fits), 1))
    optima = [fitter.from_values(problem.values(guess), data) for guess in guesses]
    best = min(optima, key=lambda fit: fit.rss).reweighed().within(fitter.bounds)
    return with_intervals(fitter.model(best))


def _split_into_groups(joint: Model, problem: _JointProblem, pooled: Model) -> Iterator[Group]:
    """Yield each group's part of a joint fit, in the plain formula that `pooled` has."""
    fit = RefittedFormula.at_values(joint.template, joint.values, joint.data)
    rounded, factor = drop_insignificant_digits(fit), WeightedModel.of(joint).factor
    for label, indices in zip(problem.labels, problem.indices, strict=True):
        data = joint.data[joint.data.in_group(label)]
        X = data.X[:, : pooled.data.variables].copy()
        data = replace(data, X=X, x_columns=pooled.data.x_columns, indicators=0)
        named = zip(indices, pooled.names, strict=True)
        model = Model(
            tree=folded(with_values(pooled.template, joint.values[indices])),
            template=pooled.template,
            constants=tuple(joint.constants[index]._replace(name=name) for index, name in named),
            covariance=joint.covariance[np.ix_(indices, indices)],
            data=data,
            shown=folded(with_values(pooled.template, rounded[indices])),
            bounds=pooled.bounds,
            widened_factor=factor[indices],
        )
        member = WeightedModel.of(model)._replace(factor=factor[indices])
        ends = data.measured.ends[:, : data.variables]
        curve = Curve(model.tree, data.x_columns, data.y_column, ends=ends)
        if (
            dof := (joint if data.subjects is None else model).dof_of_variance
        ) > 0 and not joint.is_separated:
            curve = replace(curve, dof=dof, scatter=scatter_of(model, joint.variance))
            curve = replace(curve, members=with_uncertain_jumps(model, (member,)))
        yield Group(label, model, curve)


@dataclass(frozen=True, eq=False)
class _SeparateFits(Model):
    """This holds the constants of very many separate fits. Its formula is only the first one's."""

    fitted: np.ndarray = field(kw_only=True)  # (rows,) each row's value on its group's curve

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return y at the rows that were fitted, which are the only ones whose group is known."""
        assert X is self.data.X
        return self.fitted


def _join_separate_fits(
    problem: _JointProblem, groups: Sequence[Group]
) -> tuple[Model, list[VarianceBlock]]:
    """Return separate fits as one model, in which each group's scatter serves as its sigmas."""
    data, size = problem.plain_data, len(problem.names)
    sigma, fitted, covariance = np.ones(len(data)), np.empty(len(data)), np.zeros((size, size))
    X, y = data.X.copy(), data.y.copy()  # They receive the groups' working values, if any.
    by_index, blocks = {}, []
    bounds: dict[int, tuple[float, float]] = {}
    for indices, group in zip(problem.indices.tolist(), groups, strict=True):
        model, rows = group.model, data.in_group(group.name)
        variance = float(np.fmax(model.variance, model.data.noise.perfect_variance))
        sigma[rows] = math.sqrt(variance) / model.data.noise.weights
        X[rows], y[rows], fitted[rows] = model.data.X, model.data.y, model.predict(model.data.X)
        covariance[np.ix_(indices, indices)] = model.covariance
        for index, constant in zip(indices, model.constants, strict=True):
            by_index[index] = constant._replace(name=problem.names[index])
        bounds |= {indices[i]: ends for i, ends in model.bounds.items()}
        blocks.append(VarianceBlock(indices, model.dof_of_variance))
    constants = tuple(by_index[index] for index in range(size))
    noise = GivenNoise(y, sigma, is_stated=True)
    # With so many constants nothing is profiled, so only subjects need the joint formula.
    if size > MAX_CONSTANTS and data.subjects is None:
        first, data = groups[0].model, replace(data, X=X, noise=noise, original=data)
        joint: Model = _SeparateFits(
            first.tree, first.template, constants, covariance, data, bounds=bounds, fitted=fitted
        )
        return joint, blocks
    X = np.hstack([X, problem.data.X[:, data.variables :]])
    template, data = (
        problem.formula.template,
        replace(problem.data, X=X, noise=noise, original=data),
    )
    tree = with_values(template, [constant.value for constant in constants])
    joint = Model(tree, template, constants, covariance, data, bounds=bounds)
    # A subject may be measured in several groups, whose constants are then correlated.
    return joint if data.subjects is None else with_subject_covariance(joint), blocks
