"""Several groups as one least-squares problem.

X gains a column for each group, which is 1 in its rows and 0 elsewhere. A constant Vm that is not
shared then becomes Vm[a]*is_a + Vm[b]*is_b, and the result is a formula like any other.

Fitting one formula to each group, with constants of its own but for those that are shared.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce

import numpy as np

from askfit.dataset import Column, Dataset
from askfit.error_models import GivenNoise
from askfit.errors import InputError
from askfit.expr.readable import readable
from askfit.expr.tree import apply, number, shared, variable, with_shared
from askfit.fit.fitting import fit_parametric, notes_on_constants, outlier_rule_of, with_notes
from askfit.fit.groups.result import (
    Group,
    GroupedResult,
    compare_groups,
    too_small_to_test,
    without_groups,
)
from askfit.fit.groups.selection import find_common_form, select_common_errors
from askfit.fit.intervals.curve import Curve, WeightedModel, scatter_of, with_jumps
from askfit.fit.intervals.profile import MAX_CONSTANTS, Block
from askfit.fit.intervals.uncertainty import with_intervals, with_pooled_intervals
from askfit.fit.model import Model
from askfit.fit.options import Options
from askfit.fit.parametric.fitter import ParametricFitter
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.postprocessing.notes import notes_on_errors
from askfit.fit.postprocessing.refit import RefittedFormula
from askfit.fit.postprocessing.rounding import drop_insignificant_digits
from askfit.fit.result import FitResult, Note
from askfit.fit.selection import with_initial_weights


@dataclass(frozen=True, eq=False)
class SeparateFits(Model):
    """All the constants of many groups that were fitted apart. Its formula is only the first's."""

    fitted: np.ndarray = field(kw_only=True)  # (rows,) each on its own group's curve

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return y at the rows that were fitted, which are the only ones whose group is known."""
        assert X is self.data.X
        return self.fitted


class Joint:
    """The joint formula and its data. `common` are the names of the constants that are shared."""

    def __init__(
        self, formula: UserFormula, data: Dataset, labels: Sequence[str], common: Collection[str]
    ) -> None:
        self.plain_formula, self.plain_data = formula, data
        self.plain_names, self.labels, self.common = formula.names, labels, common
        own_names = [
            [name if name in common else f"{name}[{label}]" for label in labels]
            for name in formula.names
        ]
        self.names = tuple(dict.fromkeys(name for row in own_names for name in row))
        index = {name: place for place, name in enumerate(self.names)}
        # (groups, plain constants): where each is among the joint ones
        self.places = np.array([[index[name] for name in row] for row in own_names], int).T

    @cached_property
    def formula(self) -> UserFormula:
        """The formula in the joint constants."""
        leaves = {}
        for index, places in enumerate(self.places.T.tolist()):
            terms = [
                apply("mul", shared(place), variable(self.plain_data.variables + group))
                for group, place in enumerate(places)
            ]
            is_common = self.plain_names[index] in self.common
            leaves[index] = shared(places[0]) if is_common else reduce(partial(apply, "add"), terms)
        return UserFormula(with_shared(self.plain_formula.template, leaves), self.names)

    @cached_property
    def data(self) -> Dataset:
        """The rows with a column for each group."""
        data = self.plain_data
        flags = np.column_stack([data.in_group(label) for label in self.labels]).astype(float)
        columns = (*data.x_columns, *map(Column, self.labels))
        return replace(
            data, X=np.hstack([data.X, flags]), x_columns=columns, indicators=len(self.labels)
        )

    def values(self, by_group: np.ndarray) -> np.ndarray:
        """The joint constants from (groups, plain constants). A shared one takes their median."""
        each = range(len(self.formula.names))
        return np.array([np.median(by_group[self.places == place]) for place in each])

    def knowledge(self, known: Constraints) -> Constraints:
        """What is known of a constant holds in every group."""

        def spread(part: Mapping[str, object]) -> dict:  # type: ignore[type-arg]
            places = {name: self.places[:, self.plain_names.index(name)] for name in part}
            return {self.formula.names[p]: part[name] for name in part for p in places[name]}

        return Constraints(fixed=spread(known.fixed), bounds=spread(known.bounds))


MAX_GROUPS = 1000
MAX_SHARING_GROUPS = 100  # They are fitted as one problem, whose cost grows as their number cubed.
# With shared constants, a group's own fit is only a start. These notes of it still hold:
ON_ROWS = ("set_aside", "far_point")
ON_ERRORS = ("relative_noise", "combined_noise", "poisson_noise")  # These are given once for all.


@np.errstate(all="ignore")
def fit_groups(data: Dataset, options: Options, shared: Sequence[str] = ()) -> GroupedResult:
    """By `data.groups`. With `shared` constants, the groups share one residual variance too."""
    data = everything = options.applied_to(data)
    labels, like, notes, form_nats = _labels(data, shared), None, [], 0.0
    if not options.formula:
        found = find_common_form([data[data.in_group(label)] for label in labels], options)
        like, form_nats = found.like, found.form_nats
        notes = _on_search(found.formula.label, found.outlier_lines, data)
        data = data[~np.isin(data.lines, found.outlier_lines)]
        options = replace(options, formula=found.formula, selected_errors=found.errors, without=())
    assert options.formula
    names = options.formula.names
    if unknown := [name for name in shared if name not in names]:
        known = ", ".join(names)
        raise InputError(
            f"The formula has no constant {unknown[0]} to share. Its constants: {known}."
        )
    if not names:
        raise InputError("The formula has no constant in which groups could differ.")

    # One curve for all the rows settles the origin, and which of two like terms comes first.
    fitter = ParametricFitter(options.formula, options.known, options.effort, options.seed, like)
    pooled, failures = _fit_pooled(fitter, data, labels)
    fitter = replace(fitter, like=like or pooled, effort=options.effort / math.sqrt(len(labels)))
    if not options.error_model and not data.noise.has_sigmas:
        parts = [data[data.in_group(label)] for label in labels if label not in failures]
        errors = select_common_errors(fitter, parts, outlier_rule_of(options))
        options = replace(options, selected_errors=errors)
    own: dict[str, FitResult | None] = {}
    for label in [label for label in labels if label not in failures]:
        try:
            own[label] = _fit_one(data[data.in_group(label)], fitter, options, shared)
        except InputError as error:
            failures[label] = str(error)
    if not own:
        raise InputError(f"No group can be fitted. In {labels[0]}: {failures[labels[0]]}")
    own = _concluded_together(own, options, profiled=not shared)
    labels, everything = [*own], without_groups(everything, failures)
    notes += _on_failures(failures)
    excluded = [line for one in own.values() if one for line in one.set_aside]
    data = without_groups(data[~np.isin(data.lines, excluded)], failures)
    whole = fitter.model(pooled)
    formula = fitter.formula._replace(template=whole.template)
    joint = Joint(formula, data, labels, {*shared, *options.known.fixed})
    starts = np.array([one.chosen.values if one else whole.values for one in own.values()])
    blocks: list[Block] = []
    if shared:
        model = _with_shared(joint, [starts, np.tile(whole.values, (len(labels), 1))], options)
        groups = list(_groups_of(model, joint, whole))
        notes += notes_on_constants(fitter, whole)
        on_joint = with_notes(FitResult(model.data, model, ()), options, on_inputs=False).notes
        notes += [note for note in on_joint if note.code not in ON_ERRORS]
    else:
        groups = [Group(label, one.chosen, one.curve) for label, one in own.items() if one]
        model, blocks = _side_by_side(joint, groups)
    for index, one in enumerate(own.values()):
        kept = [note for note in (one.notes if one else ()) if note.code not in ON_ERRORS]
        kept = [note for note in kept if not shared or note.code in ON_ROWS]
        named = (Note(code, f"In {labels[index]}: {text}") for code, text in kept)
        groups[index] = groups[index]._replace(notes=tuple(named))
    notes += [note for group in groups for note in group.notes]
    errors = options.error_model or data.noise.kind
    data = data.with_errors(errors, model.predict(model.data.X), model.dof)
    notes += [Note(*note) for note in notes_on_errors(data.noise, with_sizes=bool(shared))]
    one_curve = fitter.extend(pooled, replace(data, noise=model.data.noise))
    tested = [model] if shared else [group.model for group in groups]
    difference = compare_groups(model, tested, one_curve)
    if small := ", ".join(labels[place] for place in too_small_to_test(tested)):
        notes.append(
            Note("not_tested", f"The test between groups leaves out {small}, with too few rows.")
        )
    outliers = everything[~np.isin(everything.lines, data.lines)]
    found_groups = data, tuple(groups), model, tuple(shared), tuple(blocks), difference
    result = GroupedResult(*found_groups, tuple(notes), outliers, form_nats=form_nats)
    return replace(result, left_out=tuple(failures))


def _labels(data: Dataset, shared: Sequence[str]) -> list[str]:
    """In the order of the file."""
    assert data.groups is not None
    labels = list(dict.fromkeys(data.groups[data.lines.argsort()].tolist()))
    if not 2 <= len(labels) <= MAX_GROUPS:
        raise InputError(
            f"--by needs 2 to {MAX_GROUPS:,} groups, but that column has {len(labels):,}."
        )
    if shared and len(labels) > MAX_SHARING_GROUPS:
        raise InputError(
            f"--shared takes up to {MAX_SHARING_GROUPS} groups, but there are {len(labels):,}. "
            "Drop it, or give those constants their common values with --fix."
        )
    return labels


def _fit_pooled(
    fitter: ParametricFitter, data: Dataset, labels: Sequence[str]
) -> tuple[RefittedFormula, dict[str, str]]:
    """Fit one curve to all the groups that allow it, and return why each of the others does not."""
    failures: dict[str, str] = {}
    with suppress(InputError):
        return fitter.search(data), failures
    for label in labels:
        try:
            fitter.search(data[data.in_group(label)], share=1 / len(labels))
        except InputError as error:
            failures[label] = str(error)
    rest = data if len(failures) == len(labels) else without_groups(data, failures)
    return fitter.search(rest), failures


def _on_failures(failures: dict[str, str]) -> Iterator[Note]:
    """Yield one note for all the groups that failed for the same reason."""
    for reason in dict.fromkeys(failures.values()):
        labels = [label for label in failures if failures[label] == reason]
        subject = (
            f"The group {labels[0]} was"
            if len(labels) == 1
            else f"The groups {', '.join(labels)} were"
        )
        yield Note("not_fitted", f"{subject} left out. {reason}")


def _on_search(label: str, outlier_lines: np.ndarray, data: Dataset) -> list[Note]:
    law = f" It is the law {label}." * (label != "search")
    notes = [Note("searched", f"One form was searched for. The intervals take it as given.{law}")]
    if len(outlier_lines):
        lines = ", ".join(map(str, np.sort(outlier_lines)))
        notes.append(
            Note("set_aside", f"Set aside as far from the rest: {data.line_word} {lines}.")
        )
    return notes


def _fit_one(
    part: Dataset, fitter: ParametricFitter, options: Options, shared: Sequence[str]
) -> FitResult | None:
    """Fit one group alone. Returns None if it has enough rows only given the `shared` constants."""
    names = fitter.formula.names
    if shared and len({*names} - {*shared, *options.known.fixed}) <= len(part) <= len(names):
        return None
    return fit_parametric(fitter, part, options)


def _concluded_together(
    own: dict[str, FitResult | None], options: Options, profiled: bool
) -> dict[str, FitResult | None]:
    """Add intervals and notes to the groups' fits. All their residuals inform each one's errors."""
    fitted = {label: result for label, result in own.items() if result}
    models = with_pooled_intervals([result.chosen for result in fitted.values()], profiled)
    return own | {
        label: with_notes(replace(result, chosen=model, candidates=(model,)), options)
        for (label, result), model in zip(fitted.items(), models, strict=True)
    }


def _with_shared(joint: Joint, starts: Sequence[np.ndarray], options: Options) -> Model:
    fitter, data = ParametricFitter(joint.formula, joint.knowledge(options.known)), joint.data
    fitter.check_rows(data)
    data = with_initial_weights(data, options.error_model or data.noise.kind)
    fits = [fitter.from_values(joint.values(start), data) for start in starts]
    best = min(fits, key=lambda fit: fit.rss).reweighed().within(fitter.bounds)
    return with_intervals(fitter.model(best))


def _groups_of(model: Model, joint: Joint, whole: Model) -> Iterator[Group]:
    """Yield each group's view of the joint model."""
    rounded = drop_insignificant_digits(
        RefittedFormula.at_values(model.template, model.values, model.data)
    )
    factor, variables = WeightedModel.of(model).factor, whole.data.variables
    for label, places in zip(joint.labels, joint.places, strict=True):
        data = model.data[model.data.in_group(label)]
        data = replace(
            data, X=data.X[:, :variables].copy(), x_columns=whole.data.x_columns, indicators=0
        )
        named = zip(places, whole.names, strict=True)
        constants = tuple(model.constants[place]._replace(name=name) for place, name in named)
        values, covariance = model.values[places], model.covariance[np.ix_(places, places)]
        tree, shown = (
            readable(with_shared(whole.template, dict(enumerate(map(number, numbers)))))
            for numbers in (values, rounded[places])
        )
        own = Model(tree, whole.template, constants, covariance, data, shown=shown)
        own = replace(own, bounds=whole.bounds, widened_factor=factor[places])
        members = with_jumps(own, (WeightedModel.of(own)._replace(factor=factor[places]),))
        curve = Curve(tree, data.x_columns, data.y_column, ends=data.ends)
        if (dof := model.dof_of_variance) > 0:
            scatter = scatter_of(own, model.variance)
            curve = replace(curve, members=members, dof=dof, scatter=scatter)
        yield Group(label, own, curve)


def _side_by_side(joint: Joint, groups: Sequence[Group]) -> tuple[Model, list[Block]]:
    """Separate fits as one model, in which each group's scatter stands as its sigmas."""
    sigma, size = np.ones(len(joint.plain_data)), len(joint.names)
    constants, covariance, fitted = {}, np.zeros((size, size)), np.empty(len(sigma))
    for places, (label, model, *_) in zip(joint.places.tolist(), groups, strict=True):
        variance = float(np.fmax(model.variance, model.data.noise.perfect_variance))
        rows = joint.plain_data.in_group(label)
        sigma[rows] = math.sqrt(variance) / model.data.noise.weights
        fitted[rows] = model.predict(model.data.X)
        covariance[np.ix_(places, places)] = model.covariance
        for place, constant in zip(places, model.constants, strict=True):
            constants[place] = constant._replace(name=joint.names[place])
    ordered = tuple(constants[place] for place in range(size))
    noise = GivenNoise(joint.plain_data.y, sigma, is_stated=True)
    blocks = [*map(Block, joint.places.tolist(), [group.model.dof_of_variance for group in groups])]
    own_bounds = groups[0].model.bounds.items()
    bounds = {places[i]: ends for places in joint.places.tolist() for i, ends in own_bounds}
    if size > MAX_CONSTANTS:  # Nothing is profiled then, so no joint formula is needed.
        data, first = replace(joint.plain_data, noise=noise), groups[0].model
        parts = first.tree, first.template, ordered, covariance, data
        return SeparateFits(*parts, bounds=bounds, fitted=fitted), blocks
    template, data = joint.formula.template, replace(joint.data, noise=noise)
    tree = with_shared(template, {place: number(c.value) for place, c in constants.items()})
    return Model(tree, template, ordered, covariance, data, bounds=bounds), blocks
