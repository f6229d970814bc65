"""Write docs/fitting/api.md from the public docstrings. `make reference` runs it."""

import inspect
import re
from pathlib import Path
from textwrap import dedent

import askfit

PAGE = Path(__file__).parent / "fitting/api.md"
HEAD = """# Python reference

<!-- Written from the docstrings by `make reference`. -->

These names are askfit's whole Python interface. Bad data or settings raise `ValueError`.
[The tutorial](tutorial.md#calibrate-an-instrument-in-a-notebook) shows them in use.
"""


def reference() -> str:
    """Return the page's text."""
    parts = [HEAD]
    for name in askfit.__all__:
        parts.append(_entry("##", f"askfit.{name}", public := getattr(askfit, name)))
        for method, function in vars(public).items() if inspect.isclass(public) else []:
            if inspect.isfunction(function) and not method.startswith("_"):
                parts.append(_entry("###", f"{name}.{method}", function))
    return "\n".join(parts)


def _entry(level: str, name: str, public: object) -> str:
    if inspect.isclass(public) and issubclass(public, Warning):
        return f"{level} `{name}`\n\n{inspect.getdoc(public)}\n"
    parameters = [p for p in inspect.signature(public).parameters.values() if p.name != "self"]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    summary, *sections = re.split(r"\n\n(\w+):\n", inspect.getdoc(public))
    bare = str(bare).replace("'", '"')
    call = f"{name}{bare}"
    if len(call) > 100:  # as ruff would break it
        inside = bare[1:-1]
        inside = inside if len(inside) <= 96 else inside.replace(", ", ",\n    ") + ","
        call = f"{name}(\n    {inside}\n)"
    parts = [f"{level} `{name}`", f"```python\n{call}\n```", summary]
    for title, body in zip(sections[::2], map(dedent, sections[1::2]), strict=True):
        if title == "Example":
            parts.append(f"```pycon\n{body}\n```")
        elif title == "Returns":
            parts.append(f"Returns: {body}")
        else:
            rows = re.sub(r"(?m)^(\w+): (.*)", r"| `\1` | \2 |", re.sub(r"\n +", " ", body))
            parts.append(f"| {title.replace('Args', 'Arguments')} | Meaning |\n|---|---|\n{rows}")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
