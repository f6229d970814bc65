"""Checks that the parts of a saved fit still belong together, as an edit may have parted them.

A curve in a fit's JSON, and back. docs/formats.md has the format.
"""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from askfit.dataset import Column, default_names
from askfit.error_models import Scatter
from askfit.errors import AskfitError, InputError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, FormulaError, parse
from askfit.expr.program import evaluate
from askfit.expr.text import to_text
from askfit.expr.tree import PI, Node, number, shared, variable
from askfit.fit.intervals.curve import Curve, WeightedModel
from askfit.fit.model import finite
from askfit.seeds import random_stream
from askfit.text import read_utf8

PROBES = 41
ROUNDING = 1e-6  # This fraction of the curve's size is no difference.
# A searched formula is rounded after its band is worked out, which moves it by this much at most.
MAX_STANDARD_ERRORS = 5


@np.errstate(all="ignore")
def find_inconsistency(curve: Curve, from_constants: Node | None) -> str:
    """Return a clause on what is impossible in the curve, or "" if nothing is.

    `from_constants` is the formula as the saved template and constants give it.
    """
    if curve.ends is None:
        return ""
    low, high = curve.ends
    if not (np.isfinite(curve.ends).all() and (low <= high).all()):
        return "its x_range is not a range"
    fractions = np.linspace(0, 1, PROBES)[:, None].repeat(len(low), axis=1)
    X = low * (1 - (fractions := random_stream(0).permuted(fractions, axis=0))) + high * fractions
    y = curve(X)
    if from_constants and _differ(y, evaluate(from_constants, X), 0.0):
        return "its formula does not have the values of its constants"
    if not curve.members:
        return ""
    if not all(np.isfinite([*m.values, *m.factor.flat, m.weight]).all() for m in curve.members):
        return "its band holds a number that is not finite"
    if not (curve.dof >= 1 and all(member.weight > 0 for member in curve.members)):
        return "its band has a weight or degrees of freedom that no fit gives"
    scatter = curve.scatter
    sizes = [scatter.sd, scatter.power, scatter.least, scatter.constant, *scatter.factors]
    if not (np.isfinite([*sizes, *scatter.knots]).all() and min(sizes) >= 0):
        return "its band has a scatter that no fit gives"
    bands = (member.at(X) for member in curve.members)
    if all(_differ(y, centre, MAX_STANDARD_ERRORS * stderr) for centre, stderr in bands):
        return "its band belongs to another formula"
    return ""


def _differ(first: np.ndarray, second: np.ndarray, allowed: np.ndarray | float) -> bool:
    """Return whether two curves differ at over a quarter of the points, as a jump may move."""
    size = np.nanmedian(np.abs(np.append(first[np.isfinite(first)], 0)))
    is_close = np.abs(first - second) <= allowed + ROUNDING * np.fmax(np.abs(first), size)
    return bool(np.mean(np.isfinite(second) & ~is_close) > 0.25)


FORMAT_VERSION = 3  # Version 1 has no such key, and no band.
MAX_DEPTH = 200

Record = Mapping[str, Any]
SavedFit = tuple[Record, Curve]


def band_to_json(curve: Curve) -> dict[str, Any] | None:
    """What `curve_from_json` needs besides the formula and the columns."""
    if curve.ends is None:
        return None
    members = [
        _member_to_json(member, len(curve.x_columns))
        for member in curve.members
        if np.isfinite(member.factor).all()
    ]
    return {
        "members": members,
        "dof": curve.dof if curve.dof < math.inf else None,
        "scatter": _scatter_to_json(curve.scatter) if members else None,
        "x_range": curve.ends.T.tolist(),
    }


def _member_to_json(member: WeightedModel, variables: int) -> dict[str, Any]:
    names = {node: name for name, node in _leaves(variables, len(member.values)).items()}
    limits = None if member.limits is None else member.limits.T.tolist()
    return {
        "template": to_text(member.template, names),
        "values": member.values.tolist(),
        "factor": member.factor.tolist(),
        "weight": member.weight,
        "bounds": limits and [[finite(low), finite(high)] for low, high in limits],
    }


def _limits_from_json(bounds: Any, constants: int) -> np.ndarray | None:
    if not bounds:
        return None
    limits = np.array(bounds, float).reshape(constants, 2)
    return np.where(np.isnan(limits), [-np.inf, np.inf], limits).T


def _scatter_to_json(scatter: Scatter) -> dict[str, Any]:
    return scatter._asdict() | {"knots": list(scatter.knots), "factors": list(scatter.factors)}


def _scatter_from_json(record: Record, variables: int) -> Scatter:
    """Version 2 has only `sd`, `power` and `least`."""
    sd, power, least = (float(record[key]) for key in ("sd", "power", "least"))
    knots, factors = np.array([record.get("knots", []), record.get("factors", [])], float).tolist()
    along = None if record.get("along") is None else range(variables)[record["along"]]
    constant = float(record.get("constant", 0))
    return Scatter(sd, power, least, constant, along, tuple(knots), tuple(factors))


def read_saved_fit(path: Path, group: str | None = None) -> SavedFit:
    """Return the record, with that group's keys in place of its own, and its curve."""
    with _opened(path) as record:
        groups = {own["name"]: own for own in record.get("groups", [])}
        if not groups and group is not None:
            raise InputError("This fit has no groups.")
        if groups and group not in groups:
            raise InputError(f"This fit has groups. Give --group one of {', '.join(groups)}.")
        return _checked_fit(path, record, groups.get(group, {}))


def read_saved_groups(path: Path) -> dict[str, SavedFit]:
    """Return what `read_saved_fit` does for each group. It is empty for a fit without groups."""
    with _opened(path) as record:
        return {
            str(own["name"]): _checked_fit(path, record, own) for own in record.get("groups", [])
        }


@contextmanager
def _opened(path: Path) -> Iterator[Record]:
    """Yield the file's record, and turn the faults that are met in it into messages."""
    try:
        record = json.loads(read_utf8(path))
        version = record.get("format_version", 1)
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(f"{path} has format version {version}, which needs a newer askfit.")
        yield record
    except FormulaError as error:
        raise InputError(f"Cannot read a formula in {path}: {error}.") from None
    except AskfitError as error:
        raise InputError(str(error)) from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not the output of `askfit fit --json` ({cause}).") from None


def _checked_fit(path: Path, whole: Record, own: Record) -> SavedFit:
    record = {**whole, **own}
    record["warnings"] = [*map(str, record.get("warnings", record.get("notes", [])))]
    curve = curve_from_json(record)
    if fault := find_inconsistency(curve, _from_constants(record, len(curve.x_columns))):
        raise InputError(
            f"{path} was edited or damaged: {fault}. Fit again, with --fix for a constant that "
            'you want to set, or delete "band" from the file to use its formula without intervals.'
        )
    return record, curve


def _from_constants(record: Record, variables: int) -> Node | None:
    """Return the record's template with the values of its constants, if it can be read so."""
    try:
        numbers = {one["name"]: number(float(one["value"])) for one in record["constants"]}
        leaves = _leaves(variables, 0) | numbers
        return parse(record["template"], Dialect(leaves.__getitem__, COMMON_FUNCTIONS, MAX_DEPTH))
    except (FormulaError, LookupError, TypeError):
        return None


def curve_from_json(record: Record) -> Curve:
    """Formulas are parsed, never executed."""
    x_names = record.get("x_names") or [record.get("x_name", "x")]
    units, origins = (
        record.get(f"x_{key}s") or [record.get(f"x_{key}")] * len(x_names)
        for key in ("unit", "origin")
    )
    described = zip(x_names, units, origins, strict=True)
    x_columns = tuple(Column(*(str(text or "") for text in column)) for column in described)
    y_column = Column(*(str(record.get(f"y_{key}") or "") for key in ("name", "unit", "origin")))
    tree = _parsed(record["formula"], len(x_names), 0)
    if not (band := record.get("band")):
        return Curve(tree, x_columns, y_column)
    members = []
    for member in band["members"]:
        values = np.array(member["values"], float).reshape(-1)
        factor = np.array(member["factor"], float).reshape(len(values), -1 if len(values) else 0)
        template = _parsed(member["template"], len(x_names), len(values))
        limits = _limits_from_json(member.get("bounds"), len(values))
        members.append(WeightedModel(template, values, factor, float(member["weight"]), limits))
    dof = math.inf if band["dof"] is None else float(band["dof"])
    scatter = _scatter_from_json(band["scatter"], len(x_names)) if members else Scatter(math.nan)
    ends = np.array(band["x_range"], float).reshape(len(x_names), 2).T
    return Curve(tree, x_columns, y_column, tuple(members), dof, scatter, ends)


def _leaves(variables: int, constants: int) -> dict[str, Node]:
    leaves = {name: variable(place) for place, name in enumerate(default_names(variables))}
    return leaves | {f"c{place + 1}": shared(place) for place in range(constants)} | {"pi": PI}


def _parsed(text: str, variables: int, constants: int) -> Node:
    leaves = _leaves(variables, constants)

    def leaf(name: str) -> Node:
        if name not in leaves:
            raise FormulaError(f"it has the unknown name {name}")
        return leaves[name]

    return parse(text, Dialect(leaf, COMMON_FUNCTIONS, MAX_DEPTH))
