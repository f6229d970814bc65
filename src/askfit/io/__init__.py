"""This package reads users' tables of measurements: CSV, TSV, space-separated text and xlsx.

Start with `reading`, which calls the other modules in this order:

1. `text` splits the file into a `table.Table` of text cells.
2. `blocks` and `header` find the header and the data rows among titles, remarks and summaries.
   They judge each row by the kinds of its cells, which `cells` classifies.
3. `columns` decides which columns are x, y, the errors and the groups.
4. `conversion` converts those columns to floats, and `where` selects the rows to fit.

Two rules hold throughout. Text that is skipped is reported in a note. If a file could be read in
two ways that give different numbers, it is refused, with the option that would settle the matter.
These errors are raised as lower-case clauses, and `reading.open_table` adds the file's name.
"""
