"""All that steers a fit, besides the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real

from askfit.dataset import Dataset
from askfit.errors import InputError
from askfit.expr.operators import FUNCTIONS
from askfit.expr.parser import COMMON_FUNCTIONS
from askfit.fit.parametric.formula import Constraints, UserFormula
from askfit.fit.selection import check_errors
from askfit.search.multivariate.searcher import MAX_COLUMNS
from askfit.search.univariate.proposals import Source
from askfit.search.univariate.proposer import Proposer

MAX_EFFORT = 100


@dataclass(frozen=True)
class Options:
    """The defaults are a plain search."""

    formula: UserFormula | None = None  # the user's own, which is fitted in place of a search
    known: Constraints = field(default_factory=Constraints)  # of its constants
    effort: float = 1.0  # multiplies the budget, which counts evaluations and never seconds
    seed: int = 0
    proposer: Proposer | None = None  # the library of forms; by default the one that is shipped
    sources: Sequence[Source] | None = None  # of forms to try; by default `usual_sources`
    errors: str | None = None  # the error model that the user states; otherwise one is selected
    absolute_sigma: bool = False  # The user states that the sigmas are exact.
    robust: bool = False  # Many rows may be outliers, and not just a lone one.
    # Fits that are compared or combined use what an earlier one selected:
    selected_errors: str | None = None
    keeps_all_rows: bool = False
    without: Sequence[str] = ()  # functions that the search may not use
    report: Callable[[float], None] = lambda share: None  # is told how far a long search has got

    @property
    def is_stated(self) -> bool:
        """Whether the user has stated the error model, which is then taken at its word."""
        return bool(self.errors or self.absolute_sigma)

    @property
    def error_model(self) -> str | None:
        """The error model to use, or None if one is to be selected or sigmas are given."""
        errors = self.errors or self.selected_errors
        return None if errors == "given" else errors

    def applied_to(self, data: Dataset) -> Dataset:
        """Check the options against the data, and return the data marked with what is stated."""
        self.check(data)
        return replace(data, noise=replace(data.noise, is_stated=self.is_stated))

    @property
    def banned(self) -> frozenset[str]:
        """The operators of `without`. A sine is a shifted cosine, so either bans both."""
        names = {COMMON_FUNCTIONS.get(str(name).lower(), name) for name in self.without}
        names = {"log" if name in ("log10", "log2") else name for name in names}
        if unknown := names - {*FUNCTIONS}:
            known = "exp, log, sqrt, abs, sin, cos, tanh, asin, acos, atan, min, max, step and sign"
            raise InputError(f"{min(map(str, unknown))!r} is no function. The search has {known}.")
        return frozenset(names | {"sin", "cos"} if names & {"sin", "cos"} else names)

    def check(self, data: Dataset) -> None:
        """Refuses what cannot be done with these data, before any work."""
        if not isinstance(self.effort, Real) or not 0 < float(self.effort) <= MAX_EFFORT:
            raise InputError(f"The effort should be above 0, and at most {MAX_EFFORT}.")
        check_errors(data, self.errors)
        if self.absolute_sigma and data.noise.kind != "given":
            raise InputError(
                "Sigmas can be absolute only if they are given. Name them with --sigma."
            )
        if data.variables > MAX_COLUMNS:
            raise InputError(f"There are {data.variables} inputs. Choose at most {MAX_COLUMNS}.")
        if len(data) < 2:
            raise InputError(
                f"A fit needs at least 2 points, not {len(data)} (n_samples={len(data)})."
            )
        if self.formula:
            self.known.check(self.formula.names)
        elif self.known:
            raise InputError("Starts, bounds and fixed values need a formula of your own.")
        if self.banned and self.formula:
            raise InputError("Functions can be banned from a search only, not from your formula.")
