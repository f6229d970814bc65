"""This module writes a curve's bands into a fit's JSON, and reads a saved fit back as a `Curve`.

docs/formats.md describes the format. Versions 1 to 3 can all be read. Formulas are parsed and never
executed. A saved fit is plain text that a user may have edited, so reading one also checks that its
formula, its constants and its band still agree.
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
from askfit.expr.tree import PI, Node, shared, variable
from askfit.fit.intervals.curve import Curve, WeightedModel
from askfit.fit.model import finite, with_values
from askfit.seeds import random_stream
from askfit.text import read_utf8

FORMAT_VERSION = 3  # Version 1 has no "format_version" key, and no band.
MAX_DEPTH = 200  # A saved formula may be nested this deep.
# Reading JSON that has the wrong structure raises one of these.
MALFORMED = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError

CHECK_POINTS = 41  # The parts of a saved fit are compared at this many points.
TOLERANCE = 1e-6  # Two curves agree if they differ by less than this fraction of their size.
# A searched formula is rounded after its band is computed, which moves it by this much at most.
MAX_STANDARD_ERRORS = 5

Record = Mapping[str, Any]  # a fit's JSON


def band_to_json(curve: Curve) -> dict[str, Any] | None:
    """Return the "band" of a saved fit: what a curve holds besides its formula and columns."""
    if curve.ends is None:
        return None
    usable = [member for member in curve.members if np.isfinite(member.factor).all()]
    return {
        "members": [_member_to_json(member, len(curve.x_columns)) for member in usable],
        "dof": curve.dof if curve.dof < math.inf else None,
        "scatter": _scatter_to_json(curve.scatter) if usable else None,
        "x_range": curve.ends.T.tolist(),
    }


def _member_to_json(member: WeightedModel, variables: int) -> dict[str, Any]:
    names = {node: name for name, node in _symbols(variables, len(member.values)).items()}
    limits = None if member.limits is None else member.limits.T.tolist()
    return {
        "template": to_text(member.template, names),
        "values": member.values.tolist(),
        "factor": member.factor.tolist(),
        "weight": member.weight,
        "bounds": limits and [[finite(low), finite(high)] for low, high in limits],
    }


def _scatter_to_json(scatter: Scatter) -> dict[str, Any]:
    return scatter._asdict() | {"knots": list(scatter.knots), "factors": list(scatter.factors)}


def read_saved_fit(path: Path) -> tuple[Record, dict[str, Curve]]:
    """Return a saved fit's record, and its curves by their groups' labels, or raise InputError.

    A fit without groups has one curve, with the label "".
    """
    with _opened(path) as record:
        parts = {str(entry["name"]): entry for entry in record.get("groups", [])} or {"": record}
        for part in [record, *parts.values()]:
            _upgrade(part, record)
        return record, {name: _checked_curve(path, record | part) for name, part in parts.items()}


def _upgrade(part: dict[str, Any], record: Record) -> None:
    """Give a record, or one of its groups, the keys that versions 1 and 2 lack."""
    # A fit that was saved without "warnings" has all of its notes treated as such.
    part["warnings"] = [
        *map(str, part["warnings"] if "warnings" in part else record.get("notes", []))
    ]
    law = [part["law"]] if part.get("law") else []
    for model in [part, *law, *part.get("candidates", []), *part.get("ranking", [])]:
        model.setdefault("text", model.get("formula"))
        model.setdefault("template_text", model.get("template") or model["text"])
        model.setdefault("size", len(model.get("constants") or []))


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the file's record, and turn any error in reading or using it into an InputError."""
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
    except MALFORMED as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not the output of `askfit fit --json` ({cause}).") from None


def _checked_curve(path: Path, record: Record) -> Curve:
    """Return the record's curve, or raise InputError if its parts disagree."""
    curve = curve_from_json(record)
    template = read_template(record, len(curve.x_columns))
    filled = template and with_values(template, [float(c["value"]) for c in record["constants"]])
    if fault := _find_inconsistency(curve, filled):
        raise InputError(
            f"{path} was edited or damaged: {fault}. Fit again, with --fix for a constant that "
            'you want to set, or delete "band" from the file to use its formula without intervals.'
        )
    return curve


def curve_from_json(record: Record) -> Curve:
    """Return the curve that a fit's JSON describes, without checking its consistency."""
    # Older fits have only the singular keys, such as "x_name".
    x_names = record.get("x_names") or [record.get("x_name", "x")]
    variables = len(x_names)
    units = record.get("x_units") or [record.get("x_unit")] * variables
    origins = record.get("x_origins") or [record.get("x_origin")] * variables
    described = zip(x_names, units, origins, strict=True)
    x_columns = tuple(Column(*(str(text or "") for text in column)) for column in described)
    y_column = Column(*(str(record.get(f"y_{key}") or "") for key in Column._fields))
    tree = parse_formula(record["formula"], variables, constants=0)
    if not (band := record.get("band")):
        return Curve(tree, x_columns, y_column)
    members = tuple(_member_from_json(member, variables) for member in band["members"])
    dof = math.inf if band["dof"] is None else float(band["dof"])
    scatter = _scatter_from_json(band["scatter"], variables) if members else Scatter(math.nan)
    ends = np.array(band["x_range"], float).reshape(variables, 2).T
    return Curve(tree, x_columns, y_column, members, dof, scatter, ends)


def _member_from_json(record: Record, variables: int) -> WeightedModel:
    """Read one member of a band. In version 2 it has no "bounds"."""
    values = np.array(record["values"], float).reshape(-1)
    factor = np.array(record["factor"], float).reshape(len(values), -1 if len(values) else 0)
    template, limits = parse_formula(record["template"], variables, len(values)), None
    if bounds := record.get("bounds"):
        ends = np.array(bounds, float).reshape(len(values), 2)  # An open end, null, becomes NaN.
        limits = np.where(np.isnan(ends), [-np.inf, np.inf], ends).T
    return WeightedModel(template, values, factor, float(record["weight"]), limits)


def _scatter_from_json(record: Record, variables: int) -> Scatter:
    """Read a band's scatter. In version 2 it has only "sd", "power" and "least"."""
    sd, power, least = (float(record[key]) for key in ("sd", "power", "least"))
    knots, factors = np.array([record.get("knots", []), record.get("factors", [])], float).tolist()
    # Indexing the range refuses anything that is not the index of an input.
    along = None if record.get("along") is None else range(variables)[record["along"]]
    constant = float(record.get("constant", 0))
    family = str(record.get("family", "normal"))
    return Scatter(sd, power, least, constant, along, tuple(knots), tuple(factors), family)


def _symbols(variables: int, constants: int) -> dict[str, Node]:
    """Return the leaves of a saved formula by name: x or x1, x2, ..., then c1, c2, ... and pi."""
    symbols = {name: variable(index) for index, name in enumerate(default_names(variables))}
    return symbols | {f"c{index + 1}": shared(index) for index in range(constants)} | {"pi": PI}


def parse_formula(text: str, variables: int, constants: int) -> Node:
    """Parse a saved formula, which may use only the names of `_symbols`."""
    symbols = _symbols(variables, constants)

    def leaf(name: str) -> Node:
        if name not in symbols:
            raise FormulaError(f"it has the unknown name {name}")
        return symbols[name]

    return parse(text, Dialect(leaf, COMMON_FUNCTIONS, MAX_DEPTH))


def read_template(record: Record, variables: int) -> Node | None:
    """Return the record's template with shared(i) for its constant i, or None if that fails."""
    try:
        leaves = {entry["name"]: shared(index) for index, entry in enumerate(record["constants"])}
        symbols = _symbols(variables, 0) | leaves
        return parse(record["template"], Dialect(symbols.__getitem__, COMMON_FUNCTIONS, MAX_DEPTH))
    except (FormulaError, LookupError, TypeError):
        return None


@np.errstate(all="ignore")
def _find_inconsistency(curve: Curve, filled: Node | None) -> str:
    """Return a clause that says what no real fit could have in this curve, or "" if nothing."""
    if curve.ends is None:
        return ""
    low, high = curve.ends
    if not (np.isfinite(curve.ends).all() and (low <= high).all()):
        return "its x_range is not a range"
    # The formulas are compared on a Latin hypercube over the range of the data.
    fractions = np.linspace(0, 1, CHECK_POINTS)[:, None].repeat(len(low), axis=1)
    fractions = random_stream(0).permuted(fractions, axis=0)
    X = low * (1 - fractions) + high * fractions
    y = curve(X)
    if filled and _differ(y, evaluate(filled, X), allowed=0.0):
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
    if all(_differ(y, centre, allowed=MAX_STANDARD_ERRORS * stderr) for centre, stderr in bands):
        return "its band belongs to another formula"
    return ""


def _differ(first: np.ndarray, second: np.ndarray, allowed: np.ndarray | float) -> bool:
    """Return whether two curves differ by more than `allowed` at over a quarter of the points.

    A few points may differ in a sound fit, since a member's jump may lie elsewhere.
    """
    size = np.nanmedian(np.abs(np.append(first[np.isfinite(first)], 0)))
    is_close = np.abs(first - second) <= allowed + TOLERANCE * np.fmax(np.abs(first), size)
    return bool(np.mean(np.isfinite(second) & ~is_close) > 0.25)
