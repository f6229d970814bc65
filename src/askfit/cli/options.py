"""The commands' options, as `--help` shows them."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Strategy = StrEnum("Strategy", ["committee", "quosr"])
Errors = StrEnum("Errors", ["equal", "relative", "combined", "poisson"])
Log = StrEnum("Log", ["x", "y", "xy", "none"])
Kind = StrEnum("Kind", ["confidence", "prediction"])
Labels = StrEnum("Labels", ["exact", "ignore-case"])
Order = StrEnum("Order", ["dmy", "mdy", "ymd"])
Origin = StrEnum("Origin", ["zero", "earliest"])
Texts = list[str] | None

File = Annotated[
    Path, Argument(metavar="FILE", help="CSV, TSV, spaced text or xlsx; - is standard input.")
]
XColumns = Annotated[
    Texts, Option("--x", metavar="COL", help="An input's column. Repeat it for several.")
]
YColumn = Annotated[
    str | None,
    Option("--y", metavar="COL", help="The output's column. Alone, it makes the others inputs."),
]
Sigma = Annotated[str | None, Option(metavar="COL", help="The column of y's standard errors.")]
Plot = Annotated[Path | None, Option(metavar="OUT", help="Draw a .png, .pdf or .svg file.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Model = Annotated[Path | None, Option(metavar="FILE", help="Another checkpoint of the network.")]
ErrorKind = Annotated[
    Errors | None,
    Option(case_sensitive=False, help="State how y's errors vary, and that they are independent."),
]
AbsoluteSigma = Annotated[
    bool, Option("--absolute-sigma", help="Trust the sigmas, whatever the scatter.")
]
Robust = Annotated[bool, Option("--robust", help="Exclude outliers, up to 30% of them.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="If not UTF-8, such as cp1252.")]
SheetName = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")]
Separator = Annotated[
    str | None, Option(metavar="CHAR", help="The columns' separator: a character, tab or space.")
]
DecimalMark = Annotated[str | None, Option(metavar="point|comma", help="The decimal mark.")]
MissingValues = Annotated[
    Texts,
    Option(metavar="TEXT", help="A cell that means missing, such as -999; none keeps codes."),
]
SkipRows = Annotated[
    str | None, Option(metavar="N", help="Skip the first N lines, or ranges as in 12-14,40-.")
]
FillDown = Annotated[
    bool, Option("--fill-down", help="An empty input or label repeats the one above it.")
]
LabelMatching = Annotated[
    Labels | None, Option(case_sensitive=False, help="Whether labels such as AA and aa differ.")
]
DateOrder = Annotated[
    Order | None, Option(case_sensitive=False, help="The order of day, month and year in dates.")
]
TimeOrigin = Annotated[
    Origin | None, Option(case_sensitive=False, help="The clock time that counts as 0.")
]
Seed = Annotated[int, Option(metavar="N", help="Another seed makes another search.")]
Formulas = Annotated[
    Texts, Option(metavar="TEXT", help='Your own, such as "a*(1-exp(-k*x))". Repeat it to compare.')
]
Laws = Annotated[Texts, Option(metavar="NAME", help="A named formula; see `askfit laws`.")]
Starts = Annotated[Texts, Option(metavar="NAME=VALUE ...", help="Starting values of constants.")]
Fixes = Annotated[Texts, Option(metavar="NAME=VALUE ...", help="Constants that are not fitted.")]
Bounds = Annotated[Texts, Option(metavar="NAME=LOW:HIGH ...", help="Such as K=0: n=0.5:4.")]
Derive = Annotated[Texts, Option(metavar="NAME=FORMULA", help='Such as "half_life=log(2)/k".')]

Effort = Annotated[float, Option(metavar="TIMES", help="Search longer, or less.")]
Search = Annotated[bool, Option("--search", help="Rank the search's formula among your own.")]
Without = Annotated[Texts, Option(metavar="NAMES", help="Ban functions, such as sin,cos.")]
By = Annotated[str | None, Option(metavar="COL", help="Fit each group that this column names.")]
Shared = Annotated[Texts, Option(metavar="NAME ...", help="Constants that all groups share.")]
LogAxes = Annotated[Log | None, Option(case_sensitive=False, help="The plot's log axes.")]

Ranges = Annotated[
    Texts, Option("--range", metavar="LOW HIGH", help="The x you can measure. One for each input.")
]
Allowed = Annotated[
    Texts, Option(metavar="[COL=]X ...", help="The only settings that an input has.")
]
Count = Annotated[int, Option("-n", metavar="N", help="How many points.")]
StrategyName = Annotated[
    Strategy,
    Option(case_sensitive=False, help="Where formulas disagree, or where a learned policy asks."),
]

SavedFit = Annotated[Path, Argument(metavar="FIT.json", help="What `askfit fit --json` printed.")]
At = Annotated[
    Texts, Option(metavar="X ...", help="Points. With several inputs, as in 300,2 310,4.")
]
PointsFile = Annotated[Path | None, Option("--file", metavar="FILE", help="A table of points.")]
Inverse = Annotated[Texts, Option(metavar="Y ...", help="Read x off the curve at these y.")]
BandKind = Annotated[
    Kind, Option(case_sensitive=False, help="Of the curve, or of a new measurement.")
]
Level = Annotated[float, Option(metavar="SHARE", help="The chance that an interval holds.")]
GroupColumn = Annotated[
    str | None, Option(metavar="COL", help="The groups' column in --file, if it is not the fit's.")
]
GroupName = Annotated[str | None, Option(metavar="NAME", help="Of a fit that has groups.")]
