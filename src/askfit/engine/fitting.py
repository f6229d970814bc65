"""A whole fit, from a table to its result. The command line and Python both come through here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from askfit.engine.dataset import Dataset
from askfit.engine.finish.candidates import Found, finish_search, fit_without_search
from askfit.engine.finish.notes import notes_on
from askfit.engine.own.fit import OwnFitter, fit_own_formula
from askfit.engine.own.formula import OwnFormula
from askfit.engine.result import FitResult
from askfit.engine.search.proposals.proposer import Proposer, load_proposer
from askfit.engine.search.proposals.source import Source
from askfit.engine.search.ranking import Searcher
from askfit.engine.several.columns import MOST_COLUMNS, columns_to_search
from askfit.engine.several.searcher import SeveralSearcher
from askfit.engine.weighing import Weighed, Weigher, check_errors
from askfit.engine.wild import LONE, ROBUST
from askfit.errors import InputError

MOST_EFFORT = 100


@dataclass(frozen=True)
class Options:
    """All that steers a fit, besides the data."""

    formula: OwnFormula | None = None  # the user's own, which is fitted in place of a search
    start: Mapping[str, float] | None = None  # values for any of its constants, by name
    effort: float = 1.0  # multiplies the budget, which counts evaluations and never seconds
    seed: int = 0
    proposer: Proposer | None = None  # the library of forms; by default the one that is shipped
    sources: Sequence[Source] | None = None  # of forms to try; by default `usual_sources`
    errors: str | None = None  # one of ERRORS; the search weighs them all unless told
    robust: bool = False  # expect many wild rows, and not just a lone one
    report: Callable[[float], None] = lambda share: None  # is told how far a long search has got


@np.errstate(all="ignore")
def fit(data: Dataset, options: Options) -> FitResult:
    """The formula that describes the data most briefly, or else the user's own, with notes."""
    _check(data, options)
    if options.formula:
        fitter = OwnFitter(options.formula, options.start, options.effort, options.seed)
        result = fit_own_formula(fitter, data, options.errors, options.robust)
    elif data.distinct == 1 or len(data) == 2:
        result = fit_without_search(data.with_errors(options.errors or data.noise.kind, data.y))
    else:
        # Try many forms, fit each one's constants, and rank them by description length. If another
        # kind of noise, or setting a wild row aside, shortens that, search again under it.
        ranked, _, data, kept, *_ = search(data, options)
        # Put the best few in the user's units, refit them on every row, and tidy their numbers.
        result = replace(finish_search(ranked, data[kept]), wild=data[~kept])
    notes = notes_on(result, searched=not options.formula, errors_chosen=bool(options.errors))
    return replace(result, notes=(*result.notes, *notes))


def search(data: Dataset, options: Options) -> Weighed[Sequence[Found]]:
    """The ranking of forms, under the noise and on the rows that suit the data best."""
    strictness = ROBUST if options.robust else LONE
    if data.variables > 1:
        columns = columns_to_search(data.thinned(2000), options.seed)
        steering = options.effort, options.seed, bool(options.errors), options.report
        several = SeveralSearcher(columns, data.ends, *steering)
        weighed = Weigher(several, options.errors, strictness)(data)
        return Weighed(weighed.found.ranked, *weighed[1:])
    proposer = options.proposer or load_proposer()
    searcher = Searcher(data.ends, proposer, options.effort, options.seed, options.sources)
    return Weigher(searcher, options.errors, strictness)(data)


def _check(data: Dataset, options: Options) -> None:
    if not isinstance(options.effort, Real) or not 0 < float(options.effort) <= MOST_EFFORT:
        raise InputError(f"The effort should be above 0, and at most {MOST_EFFORT}.")
    check_errors(data, options.errors)
    if data.variables > MOST_COLUMNS:
        raise InputError(f"There are {data.variables} inputs. Choose at most {MOST_COLUMNS}.")
    if len(data) < 2:
        raise InputError(f"A fit needs at least 2 points, not {len(data)}.")
    if not options.formula and options.start is not None and len(options.start):
        raise InputError("Starting values need a formula of your own.")
