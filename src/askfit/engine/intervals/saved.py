"""A curve in a fit's JSON, and back. docs/formats.md has the format."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from askfit.engine.dataset import Column, plain_names
from askfit.engine.intervals.curve import Curve, Member
from askfit.engine.noise import Scatter
from askfit.errors import AskfitError, InputError
from askfit.expr.parser import COMMON_FUNCTIONS, Dialect, FormulaError, parse
from askfit.expr.text import to_text
from askfit.expr.tree import PI, Node, shared, variable
from askfit.text import read_utf8

FORMAT_VERSION = 2  # the first release's has no such key, and no band
MOST_DEPTH = 200

Record = Mapping[str, Any]


def band_to_json(curve: Curve) -> dict[str, Any] | None:
    """What `curve_from_json` needs besides the formula and the columns."""
    if curve.ends is None:
        return None
    members = []
    for template, values, factor, weight in curve.members:
        names = {node: name for name, node in _leaves(len(curve.x_columns), len(values)).items()}
        text = to_text(template, names)
        members += [
            {
                "template": text,
                "values": values.tolist(),
                "factor": factor.tolist(),
                "weight": weight,
            }
        ] * bool(np.isfinite(factor).all())
    return {
        "members": members,
        "dof": curve.dof if curve.dof < math.inf else None,
        "scatter": curve.scatter._asdict() if members else None,
        "x_range": curve.ends.T.tolist(),
    }


def read_saved_fit(path: Path, group: str | None = None) -> tuple[Record, Curve]:
    """The record, with that group's keys in place of its own, and its curve."""
    try:
        record = json.loads(read_utf8(path))
        version = record.get("format_version", 1)
        if version not in (1, FORMAT_VERSION):
            raise InputError(f"{path} has format version {version}, which needs a newer askfit.")
        record = _of_group(record, group)
        return record, curve_from_json(record)
    except FormulaError as error:
        raise InputError(f"Cannot read a formula in {path}: {error}.") from None
    except AskfitError as error:
        raise InputError(str(error)) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not the output of `askfit fit --json` ({cause}).") from None


def _of_group(record: Record, group: str | None) -> Record:
    groups = {own["name"]: own for own in record.get("groups", [])}
    if not groups and group is not None:
        raise InputError("This fit has no groups.")
    if groups and group not in groups:
        raise InputError(f"This fit has groups. Choose one of {', '.join(groups)}.")
    return {**record, **groups.get(group, {})}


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
        members.append(Member(template, values, factor, float(member["weight"])))
    dof = math.inf if band["dof"] is None else float(band["dof"])
    scatter = (
        Scatter(*(float(band["scatter"][key]) for key in Scatter._fields if members))
        if members
        else Scatter(math.nan)
    )
    ends = np.array(band["x_range"], float).reshape(len(x_names), 2).T
    return Curve(tree, x_columns, y_column, tuple(members), dof, scatter, ends)


def _leaves(variables: int, constants: int) -> dict[str, Node]:
    leaves = {name: variable(place) for place, name in enumerate(plain_names(variables))}
    return leaves | {f"c{place + 1}": shared(place) for place in range(constants)} | {"pi": PI}


def _parsed(text: str, variables: int, constants: int) -> Node:
    leaves = _leaves(variables, constants)

    def leaf(name: str) -> Node:
        if name not in leaves:
            raise FormulaError(f"it has the unknown name {name}")
        return leaves[name]

    return parse(text, Dialect(leaf, COMMON_FUNCTIONS, MOST_DEPTH))
