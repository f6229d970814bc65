"""What each figure draws, from the published tables."""

import pytest

from askfit.pipeline.catalogue import (
    FIGURE_SPECS,
    STUDY_OF_FIGURE,
    figure_options,
    read_figure_tables,
)
from support.drawn import check_drawing
from tables.pages import PUBLISHED


@pytest.mark.parametrize("name", PUBLISHED.figures)
def test_a_figure_shows_the_numbers_of_its_tables_and_no_others(name):
    tables = read_figure_tables(name, PUBLISHED.folder)
    figure = FIGURE_SPECS[name](
        tables, figure_options(name, PUBLISHED.config(STUDY_OF_FIGURE[name]))
    )
    check_drawing(name, figure, tables)

    others = [table.copy() for table in tables]
    for table in others:
        for column in {"value", "x", "ce"} & set(table):
            table[column] += 1
        if "exact" in table:
            table["exact"] = ~table["exact"]
    with pytest.raises(AssertionError):
        check_drawing(name, figure, others)
