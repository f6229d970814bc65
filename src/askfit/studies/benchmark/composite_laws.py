"""A generator of laws that are not products of simple factors.

It has five families: waves of sums and differences, inverse functions of compound arguments, peaks,
functions of a difference or a shift, and sums of many unlike terms. In a template, a to d are the
inputs, each k is a new weight from 0.4 to 2.5, and each m is a new position within the range.
"""

import re
from typing import Any

from askfit.expr.parser import COMMON_FUNCTIONS, CORPUS, parse
from askfit.seeds import random_stream
from askfit.studies.benchmark.multivariate import Law

# Each family has the range of its inputs, and its templates.
FAMILIES: dict[str, tuple[Any, ...]] = {
    "waves": (
        (-2, 2),
        "sin(a - b) + k*cos(b)",
        "k*c*sin(k*a + k*b)",
        "k*sin(a + b) - k*c*sin(a - b)",
        "k*cos(c*(a - b))",
        "k*exp(-0.3*c)*cos(k*a - b)",
        "k*(sin(c*(a - b))/(c*(a - b)))**2",
        "k*c/(3 + k*cos(a - b))",
        "k*sin(a - b) + k*sin(b - c) + k*a",
    ),
    "inverse": (
        (1, 3),
        "acos((a - b)/(a + b))",
        "k*atan((a - b)/c)",
        "c*asin(a/(a + b))",
        "k*log((a + b)/(b + c))",
        "atan(k*a*b/(c + k))",
        "c*log(1 + k*a/b) + k",
        "k*acos(a*b/(a**2 + b**2 + c))",
        "k*tanh((a - m)/b)",
    ),
    "peaks": (
        (1, 5),
        "k*exp(-((a - m)**2 + (b - m)**2)/k) + k",
        "k*exp(-k*(a - m)**2 - k*(b - m)**2)",
        "k/(k + (a - m)**2 + (b - m)**2) + k",
        "k*c*exp(-(a - m)**2/b**2)",
        "k*c/(k + (a - b)**2)",
        "k*exp(-(a - b)**2/(k*c))/sqrt(c)",
        "k*b*exp(-k*(a - m)**2) + k*c",
        "k*b/((a - m)**2 + b**2)",
    ),
    "shifts": (
        (1, 5),
        "k*c/sqrt((a - m)**2 + (b - m)**2 + 1)",
        "k*(a - m)*(b - m)/c",
        "k*c/(1 + exp(-k*(a - b)))",
        "k*d/((a - b)**2 + c**2)**1.5",
        "k*sqrt((a - b)**2 + (c - d)**2)",
        "k*b/(1 + exp(k*(a - m))) + k",
        "k*(a - b)*exp(-k/c)",
        "k*(a + b)**0.7/(c + k)",
    ),
}
SUM_RANGE, SUM_TERMS = (0.5, 3.0), (4, 7)  # A sum has from 4 to 6 of these terms, in 3 inputs.
TERMS = [
    "a",
    "a**2",
    "a**3",
    "a*b",
    "a*b*c",
    "a/b",
    "1/a",
    "a**2*b",
    "sin(a)",
    "cos(a)",
    "a*cos(b)",
]
TERMS += ["exp(-a)", "log(a)", "sqrt(a)", "a/(1 + a)"]


def composite_law(case: int, seed: int) -> Law:
    """Generate a law. Cases take the five families in turn, and each family's templates in turn."""
    rng, names = random_stream(seed, "composite law", case), [*FAMILIES, "sums"]
    family = names[case % len(names)]
    if family in FAMILIES:
        (low, high), *templates = FAMILIES[family]
        text = str(templates[case // len(names) % len(templates)])
    else:
        (low, high), text = SUM_RANGE, ""
        for term in rng.choice(TERMS, rng.integers(*SUM_TERMS), replace=False):
            inputs = dict(zip("abc", rng.permutation(list("abc")), strict=True))
            text += f"{rng.choice(['+', '-'])}k*{_substituted(term, inputs)}"
    letters = sorted(set(re.findall(r"\b[a-d]\b", text)))
    numbers = rng.permutation(len(letters)) + 1
    text = _substituted(text, {a: f"x{n}" for a, n in zip(letters, numbers, strict=True)})
    text = re.sub(r"\bk\b", lambda _: f"{rng.uniform(0.4, 2.5):.2f}", text)
    text = re.sub(r"\bm\b", lambda _: f"{low + (high - low) * rng.uniform(0.3, 0.7):.2f}", text)
    tree = parse(text, CORPUS._replace(functions=COMMON_FUNCTIONS))
    return Law("composite", f"{family} {case}", tree, [["uniform", low, high]] * len(letters))


def _substituted(text: str, names: dict[str, str]) -> str:
    return re.sub(r"\b[a-d]\b", lambda match: names[match[0]], text)
