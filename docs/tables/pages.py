"""A page holds each table between `<!-- table: module.function -->` and `<!-- end -->`."""

import re
from importlib import import_module
from pathlib import Path

from askfit.pipeline.publishing import Published

ROOT = Path(__file__).parents[2]
PAGES = [page for page in sorted(ROOT.glob("docs/*/*.md")) if b"<!-- table:" in page.read_bytes()]
PUBLISHED = Published(ROOT / "results/published")
TABLE = re.compile(r"<!-- table: (\w+)\.(\w+) -->\n.*?<!-- end -->", re.DOTALL)


def current(page: Path, published: Published = PUBLISHED) -> str:
    """The page's text, with its tables as the published files have them now."""

    def rewritten(match: re.Match[str]) -> str:
        header, *rows = getattr(import_module(f"tables.{match[1]}"), match[2])(published)
        lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
        return "\n".join([match[0].partition("\n")[0], "", *lines, "", "<!-- end -->"])

    return TABLE.sub(rewritten, page.read_text(encoding="utf-8"))
