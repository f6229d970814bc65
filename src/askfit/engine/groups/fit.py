"""Fitting one formula to each group, with constants of its own but for those that are shared."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, fdtrc

from askfit.engine.dataset import Dataset
from askfit.engine.finish.polish import Polished
from askfit.engine.finish.tidy import without_idle_digits
from askfit.engine.fitting import concluded
from askfit.engine.groups.form import find_common_form
from askfit.engine.groups.joint import Joint
from askfit.engine.groups.result import Difference, Group, GroupedResult
from askfit.engine.intervals.curve import Curve, Member
from askfit.engine.intervals.profile import Block, with_intervals
from askfit.engine.model import Model
from askfit.engine.noise import GivenNoise
from askfit.engine.options import Options
from askfit.engine.own.fit import OwnFitter, fit_own_formula, notes_on_constants
from askfit.engine.result import FitResult, Note
from askfit.errors import InputError
from askfit.expr.readable import readable
from askfit.expr.tree import number, with_shared

MOST_GROUPS = 30
# With shared constants, a group's own fit is only a start. These notes of it still hold:
ON_ROWS = ("set_aside", "far_point", "other_errors")


@np.errstate(all="ignore")
def fit_groups(data: Dataset, options: Options, shared: Sequence[str] = ()) -> GroupedResult:
    """By `data.groups`. With `shared` constants, the groups share one residual variance too."""
    options.check(data)
    labels, like, notes, form_nats, everything = _labels(data), None, [], 0.0, data
    if not options.formula:
        found = find_common_form([data[data.in_group(label)] for label in labels], options)
        formula, like, errors, wild, form_nats = found
        notes = _on_search(formula.label, errors if not options.errors else "", wild, data)
        data, kind = data[~np.isin(data.lines, wild)], None if errors == "given" else errors
        options = replace(options, formula=formula, errors=kind, without=())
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
    fitter = OwnFitter(options.formula, options.known, options.effort, options.seed, like)
    pooled = fitter.search(data)
    fitter = replace(fitter, like=like or pooled, effort=options.effort / math.sqrt(len(labels)))
    own = {label: _fit_one(data, label, fitter, options, may_fail=bool(shared)) for label in labels}
    data = data[~np.isin(data.lines, [n for one in own.values() if one for n in one.set_aside])]
    whole = fitter.model(pooled)
    formula = options.formula._replace(template=whole.template)
    joint = Joint(formula, data, labels, {*shared, *options.known.fixed})
    starts = np.array([one.chosen.values if one else whole.values for one in own.values()])
    blocks: list[Block] = []
    if shared:
        model = _with_shared(joint, [starts, np.tile(whole.values, (len(labels), 1))], options)
        groups = [_group_of(model, joint, whole, index) for index in range(len(labels))]
        notes += notes_on_constants(fitter, whole)
        notes += concluded(FitResult(model.data, model, ()), options, with_inputs=False).notes
    else:
        groups = [Group(label, one.chosen, one.curve) for label, one in own.items() if one]
        model, blocks = _side_by_side(joint, groups, options)
    for label, one in own.items():
        kept = [n for n in (one.notes if one else ()) if not shared or n.code in ON_ROWS]
        notes += [Note(code, f"In {label}: {text}") for code, text in kept]
    data = data.with_errors(
        options.errors or data.noise.kind, model.predict(model.data.X), model.dof
    )
    weighed = replace(data, noise=model.data.noise)
    difference = _difference(model, fitter.extend(pooled, weighed), _dof_of(model, groups, shared))
    wild_rows = everything[~np.isin(everything.lines, data.lines)]
    found_groups = data, tuple(groups), model, tuple(shared), tuple(blocks), difference
    return GroupedResult(*found_groups, tuple(notes), wild_rows, form_nats=form_nats)


def _labels(data: Dataset) -> list[str]:
    """In the order of the file."""
    assert data.groups is not None
    labels = list(dict.fromkeys(data.groups[data.lines.argsort()].tolist()))
    if not 2 <= len(labels) <= MOST_GROUPS:
        raise InputError(
            f"--by needs 2 to {MOST_GROUPS} groups, but that column has {len(labels):,}."
        )
    return labels


def _on_search(label: str, errors: str, wild: np.ndarray, data: Dataset) -> list[Note]:
    law = f" It is the law {label}." * (label != "search")
    notes = [Note("searched", f"One form was searched for. The intervals take it as given.{law}")]
    if errors in ("relative", "poisson"):
        notes.append(Note("relative_noise", f"The scatter grows with y, so errors are {errors}."))
    if len(wild):
        lines = ", ".join(map(str, np.sort(wild)))
        notes.append(
            Note("set_aside", f"Set aside as far from the rest: {data.line_word} {lines}.")
        )
    return notes


def _fit_one(
    data: Dataset, label: str, fitter: OwnFitter, options: Options, may_fail: bool
) -> FitResult | None:
    part = data[data.in_group(label)]
    if may_fail and len(part) <= len(fitter.formula.names):
        return None
    try:
        return concluded(fit_own_formula(fitter, part, options.errors, options.robust), options)
    except InputError as error:
        raise InputError(f"In the group {label}: {error}") from None


def _with_shared(joint: Joint, starts: Sequence[np.ndarray], options: Options) -> Model:
    fitter, data = OwnFitter(joint.formula, joint.knowledge(options.known)), joint.data
    fitter.check_rows(data)
    data = data.with_errors(options.errors or data.noise.kind, data.y)
    fits = [fitter.from_values(joint.values(start), data) for start in starts]
    best = min(fits, key=lambda fit: fit.rss).reweighed().within(fitter.bounds)
    return with_intervals(fitter.model(best), profiled=True)


def _group_of(model: Model, joint: Joint, whole: Model, index: int) -> Group:
    """One group's view of the joint model."""
    places, rows = joint.places[index], model.data.in_group(joint.labels[index])
    data, variables = model.data[rows], whole.data.variables
    data = replace(data, X=data.X[:, :variables].copy(), x_columns=whole.data.x_columns)
    named = zip(places, whole.names, strict=True)
    constants = tuple(model.constants[place]._replace(name=name) for place, name in named)
    values, covariance = model.values[places], model.covariance[np.ix_(places, places)]
    rounded = without_idle_digits(Polished.at_values(model.template, model.values, model.data))
    tree, shown = (
        readable(with_shared(whole.template, dict(enumerate(map(number, numbers)))))
        for numbers in (values, rounded[places])
    )
    member = Member(whole.template, values, Member.of(model).factor[places])
    curve = replace(Curve.of(model, (member,)), tree=tree, x_columns=data.x_columns, ends=data.ends)
    alone = Model(tree, whole.template, constants, covariance, data, shown=shown)
    return Group(joint.labels[index], alone, curve)


def _side_by_side(
    joint: Joint, groups: Sequence[Group], options: Options
) -> tuple[Model, list[Block]]:
    """Separate fits as one model, in which each group's scatter stands as its sigmas."""
    sigma, size = np.ones(len(joint.data)), len(joint.formula.names)
    constants, covariance = {}, np.zeros((size, size))
    for places, (label, model, _) in zip(joint.places.tolist(), groups, strict=True):
        variance = float(np.fmax(model.variance, model.data.noise.perfect_variance))
        sigma[joint.data.in_group(label)] = math.sqrt(variance) / model.data.noise.weights
        covariance[np.ix_(places, places)] = model.covariance
        for place, constant in zip(places, model.constants, strict=True):
            constants[place] = constant._replace(name=joint.formula.names[place])
    data = replace(joint.data, noise=GivenNoise(joint.data.y, sigma))
    ordered, template = tuple(constants[place] for place in range(size)), joint.formula.template
    tree = with_shared(template, {place: number(c.value) for place, c in constants.items()})
    bounds = OwnFitter(joint.formula, joint.knowledge(options.known)).bounds
    blocks = map(Block, joint.places.tolist(), [group.model.dof_of_variance for group in groups])
    return Model(tree, template, ordered, covariance, data, bounds=bounds), list(blocks)


def _dof_of(model: Model, groups: Sequence[Group], shared: Sequence[str]) -> float:
    """Of the residual variance. With one for each group, by Welch and Satterthwaite."""
    if shared:
        return model.dof_of_variance
    parts = [group.model for group in groups]
    shares = np.array([np.mean(p.variance / p.data.noise.weights**2) / len(p.data) for p in parts])
    return float(1 / np.sum((shares / shares.sum()) ** 2 / [p.dof_of_variance for p in parts]))


def _difference(model: Model, pooled: Polished, dof: float) -> Difference | None:
    """Both fits are weighed as `model` is: with each group's own variance, if it has one."""
    noise, extra = model.data.noise, len(model.data) - len(pooled.used) - model.dof
    if extra < 1 or not dof > 0:
        return None
    rss = float(np.sum((model.residuals * noise.weights) ** 2))
    gain = max(pooled.rss - rss, 0.0) / max(model.variance, 1e4 * noise.perfect_variance)
    if dof == math.inf:
        return Difference("chi2", gain, extra, model.dof, float(chdtrc(extra, gain)))
    return Difference(
        "F", gain / extra, extra, round(dof, 1), float(fdtrc(extra, dof, gain / extra))
    )
