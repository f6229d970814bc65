"""What each figure draws, from the published tables."""

from functools import cache

import pytest

from askfit.pipeline.catalogue import FIGURE_SPECS
from support.drawn import check_drawing
from tables.pages import PUBLISHED


@cache
def published(study):
    return PUBLISHED.tables(study), PUBLISHED.config(study)


@pytest.mark.parametrize("name", PUBLISHED.drawings())
def test_a_figure_shows_the_numbers_of_its_tables_and_no_others(name):
    draw, (by_name, config) = FIGURE_SPECS[name], published(name.partition("_")[0])
    tables = [by_name[table] for table in draw.tables]
    figure = draw(tables, draw.options(config, extras=True))
    check_drawing(name, figure, tables)

    others = [table.copy() for table in tables]
    for table in others:
        for column in {"value", "x", "ce"} & set(table):
            table[column] += 1
        if "exact" in table:
            table["exact"] = ~table["exact"]
    with pytest.raises(AssertionError):
        check_drawing(name, figure, others)
