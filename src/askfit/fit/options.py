"""`Options` holds everything that controls a fit, apart from the data, and checks it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real

import numba

from askfit.dataset import Dataset
from askfit.error_models import FROM_COLUMNS
from askfit.errors import InputError
from askfit.expr.operators import FUNCTIONS
from askfit.expr.parser import COMMON_FUNCTIONS
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.selection import check_errors
from askfit.search.interface import MAX_COLUMNS
from askfit.search.univariate.proposals import Source
from askfit.search.univariate.proposer import Proposer

MAX_EFFORT = 100
MAX_SUBJECTS = 10_000


@dataclass(frozen=True)
class Options:
    """These options control one fit. The defaults ask for a plain search."""

    formula: UserFormula | None = None  # If there is one, it is fitted in place of a search.
    known: Constraints = field(default_factory=Constraints)  # These apply to its constants.
    effort: float = 1.0  # It multiplies the budget, which counts evaluations and never seconds.
    seed: int = 0
    jobs: int = 1  # The search may use so many cores. As in scikit-learn, -1 means all of them.
    proposer: Proposer | None = None  # the library of forms; by default the one that is shipped
    sources: Sequence[Source] | None = None  # These replace the search's usual sources of forms.
    errors: str | None = None  # The user states this error model. With None, one is selected.
    absolute_sigma: bool = False  # The user states that the sigmas are exact.
    robust: bool = False  # Many rows may be outliers, and not just a lone one.
    # Fits that are compared or combined reuse the error model and rows that an earlier fit chose.
    selected_errors: str | None = None
    keeps_all_rows: bool = False
    without: Sequence[str] = ()  # The search may not use these functions.
    report: Callable[[float], None] = lambda fraction: None  # It receives a search's progress.

    @property
    def is_stated(self) -> bool:
        """Return whether the user has stated the error model, which is then trusted."""
        return bool(self.errors or self.absolute_sigma)

    @property
    def error_model(self) -> str | None:
        """Return the error model to use, or None if it is to be selected or a column sets it."""
        errors = self.errors or self.selected_errors
        return None if errors in FROM_COLUMNS else errors

    @property
    def threads(self) -> int:
        """Return the number of cores to use, which is at most the number that is available."""
        cores = int(numba.config.NUMBA_DEFAULT_NUM_THREADS)
        return min(self.jobs, cores) if self.jobs > 0 else max(cores + 1 + self.jobs, 1)

    @property
    def banned(self) -> frozenset[str]:
        """Return the operators that `without` names.

        A sine is a shifted cosine, so either bans both.
        """
        names = {COMMON_FUNCTIONS.get(str(name).lower(), name) for name in self.without}
        names = {"log" if name in ("log10", "log2") else name for name in names}
        if unknown := names - {*FUNCTIONS}:
            valid = "exp, log, sqrt, abs, sin, cos, tanh, asin, acos, atan, min, max, step and sign"
            raise InputError(f"{min(map(str, unknown))!r} is no function. The search has {valid}.")
        return frozenset(names | {"sin", "cos"} if names & {"sin", "cos"} else names)

    def applied_to(self, data: Dataset) -> Dataset:
        """Check the options, and return the data marked with whether their errors are stated."""
        self.check(data)
        return replace(data, noise=replace(data.noise, is_stated=self.is_stated))

    def check(self, data: Dataset) -> None:
        """Raise InputError, before any work is done, if the options do not suit these data."""
        if not isinstance(self.effort, Real) or not 0 < float(self.effort) <= MAX_EFFORT:
            raise InputError(f"The effort should be above 0, and at most {MAX_EFFORT}.")
        if not isinstance(self.jobs, Integral) or not self.jobs:
            raise InputError("The number of jobs should be a whole number from 1, or -1 for all.")
        check_errors(data, self.errors)
        if self.absolute_sigma and data.noise.kind not in FROM_COLUMNS:
            raise InputError(
                "Sigmas can be absolute only if they are given. Name them with --sigma."
            )
        if data.variables > MAX_COLUMNS:
            raise InputError(f"There are {data.variables} inputs. Choose at most {MAX_COLUMNS}.")
        if (rows := len(data)) < 2:  # scikit-learn's estimator checks look for "n_samples".
            raise InputError(f"A fit needs at least 2 points, not {rows} (n_samples={rows}).")
        if data.subjects is not None and not 1 < (count := len(set(data.subjects))) <= MAX_SUBJECTS:
            raise InputError(f"There should be 2 to {MAX_SUBJECTS:,} subjects, not {count:,}.")
        if self.formula:
            self.known.check(self.formula.names)
        elif self.known:
            raise InputError("Initial guesses, bounds and fixed values need a formula or a law.")
        if self.banned and self.formula:
            raise InputError("Functions can be banned from a search only, not from your formula.")
