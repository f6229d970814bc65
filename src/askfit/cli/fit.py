"""This module runs `askfit fit`. It reads the table, and prints or draws what `analyse` returns."""

from askfit.api.analysis import analyse
from askfit.api.report import text_report
from askfit.cli.request import Request
from askfit.cli.terminal import print_json, print_text, progress_line
from askfit.errors import AskfitError


def run_fit(request: Request) -> None:
    """Read the table, fit it, print the result, and draw it if asked."""
    log, as_json = request.arguments["log"], request.arguments["json"]
    if log and not request.plot:
        raise AskfitError("--log sets a plot's axes, so it needs --plot.")
    settings = request.settings()
    data, file_notes, other_columns = request.read_table()
    with progress_line() as report:
        shows_bands = bool(as_json or request.plot)
        fit, derive_error = analyse(data, settings, other_columns, report, shows_bands)
    if as_json:
        print_json({**fit.record, "notes": [*file_notes, *fit.record["notes"]]})
    else:
        print_text(text_report(fit))
    if request.plot:
        from askfit.api.plots.fit import save_plot  # Matplotlib is slow to import.

        save_plot(fit, request.plot, log and str(log))
    if derive_error:
        raise derive_error
