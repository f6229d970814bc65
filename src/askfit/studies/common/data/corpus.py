"""This module defines `Corpus`, a dataset of functions and their points, and stores it as Parquet.

It also reads and writes the studies' result tables. Every Parquet file records its format version
and the settings that made it. docs/formats.md describes the files.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from askfit.errors import AskfitError
from askfit.expr.program import Functions
from askfit.files import HEADER_KEY, atomic, make_header, read_header

CHUNK_ROWS = 4096  # Datasets are stored and read in chunks of at most this many rows.

_NUMBERS = pa.list_(pa.float64())
_DATASET_SCHEMA = pa.schema(
    {
        "target": pa.string(),
        "form": pa.string(),
        "constants": _NUMBERS,
        "x": pa.list_(_NUMBERS),
        "y": _NUMBERS,
        "x_score": pa.list_(_NUMBERS),
    }
)


@dataclass(frozen=True)
class Corpus:
    """A corpus holds one function in each row, with the points at which it was measured.

    A regressor is given `x` and `y`, and its prediction is scored at `x_score`. Rows of unequal
    length are padded with NaN.
    """

    target: np.ndarray  # (rows,) has the text that a network should predict, such as a skeleton.
    form: np.ndarray  # (rows,) has the function as infix text, with `C` for each of its constants.
    constants: np.ndarray  # (rows, max constants) has the value of each `C`, from left to right.
    x: np.ndarray  # (rows, points, variables) has the measured points.
    y: np.ndarray  # (rows, points) is not finite where the function is undefined.
    x_score: np.ndarray  # (rows, scoring points, variables) has no points in a training set.

    @classmethod
    def of(
        cls,
        target: Sequence[str],
        form: Sequence[str],
        x: np.ndarray,
        constants: np.ndarray | None = None,
        x_score: np.ndarray | None = None,
    ) -> Self:
        """Build a corpus, computing y by evaluating each function at its x."""
        constants = np.empty((len(form), 0)) if constants is None else constants
        return cls(
            target=np.array(target, object),
            form=np.array(form, object),
            constants=constants,
            x=x,
            y=Functions.of(form, constants)(x),
            x_score=x[:, :0] if x_score is None else x_score,
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all the parts, in order."""
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*map(_concatenate_padded, columns))

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def functions(self) -> Functions:
        """Return the rows' functions, compiled so that they can be evaluated at any x."""
        return Functions.of(self.form.tolist(), self.constants)

    @property
    def y_score(self) -> np.ndarray:
        """Return the true y at `x_score`, (rows, scoring points).

        It is NaN at padding, even where the function is a constant.
        """
        return np.where(np.isnan(self.x_score[..., 0]), np.nan, self.functions(self.x_score))


def _concatenate_padded(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenate arrays along the first axis, padding the other axes with NaN."""
    if arrays[0].ndim == 1:
        return np.concatenate(arrays)
    shape = np.max([array.shape for array in arrays], axis=0)
    joined = np.full((sum(map(len, arrays)), *shape[1:]), np.nan)
    start = 0
    for array in arrays:
        corner = tuple(slice(size) for size in array.shape)
        joined[start:][corner] = array
        start += len(array)
    return joined


def write_dataset(path: Path, chunks: Iterable[Corpus], settings: Mapping[str, Any]) -> None:
    """Write a dataset chunk by chunk, so that memory use does not grow with its size."""
    schema = _DATASET_SCHEMA.with_metadata(make_header("dataset", settings))
    with (
        atomic(path) as partial,
        pq.ParquetWriter(partial, schema, write_page_checksum=True) as out,
    ):
        for chunk in chunks:
            columns = [_to_arrow(getattr(chunk, name)) for name in schema.names]
            out.write_table(pa.table(columns, schema), row_group_size=CHUNK_ROWS)


def read_chunks(*paths: Path) -> Iterator[Corpus]:
    """Yield the rows of these datasets in order, at most `CHUNK_ROWS` at a time."""
    for path in paths:
        with _open(path, "dataset") as file:
            for batch in file.iter_batches(CHUNK_ROWS, use_threads=False):
                yield Corpus(**{name: _to_numpy(batch[name]) for name in _DATASET_SCHEMA.names})


def read_dataset(*paths: Path) -> Corpus:
    """Read all the rows of these datasets, in order, into one corpus."""
    chunks = list(read_chunks(*paths))
    if not chunks:
        raise AskfitError(f"{paths[0]} has no rows. Ask for a larger corpus.")
    return Corpus.concatenate(chunks)


def count_targets(*paths: Path) -> Counter[str]:
    """Count how many rows of these datasets have each target."""
    counts: Counter[str] = Counter()
    for path in paths:
        with _open(path, "dataset") as file:
            counts.update(file.read(["target"])["target"].to_pylist())
    return counts


def read_counts(path: Path) -> dict[str, int]:
    """Read the result of `count_targets` from a table with the columns `target` and `count`."""
    table = read_table(path)
    return dict(zip(table["target"], table["count"], strict=True))


def count_rows(*paths: Path) -> int:
    """Return the total number of rows in these datasets, reading only their metadata."""
    rows = 0
    for path in paths:
        with _open(path, "dataset") as file:
            rows += file.metadata.num_rows
    return rows


def write_table(path: Path, table: pd.DataFrame, settings: Mapping[str, Any]) -> None:
    """Write a table as plain CSV if the path ends in `.csv`, and otherwise as Parquet."""
    with atomic(path) as partial:
        if path.suffix == ".csv":
            table.to_csv(partial, index=False, float_format="%.6g")
        else:
            arrow = pa.Table.from_pandas(table, preserve_index=False)
            arrow = arrow.replace_schema_metadata(make_header("table", settings))
            pq.write_table(arrow, partial, write_page_checksum=True)


def read_table(*paths: Path) -> pd.DataFrame:
    """Read these CSV or Parquet tables, and concatenate their rows."""
    tables = []
    for path in paths:
        if path.suffix == ".csv":
            tables.append(pd.read_csv(path))
        else:
            with _open(path, "table") as file:
                tables.append(file.read().to_pandas())
    # A table with no rows has no types either, and would turn the others' numbers into objects.
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


@contextmanager
def _open(path: Path, kind: str) -> Iterator[pq.ParquetFile]:
    """Open a Parquet file, and check its checksums and that it is an askfit file of this kind."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            read_header(path, kind, (file.schema_arrow.metadata or {}).get(HEADER_KEY.encode()))
            yield file
    except (pa.ArrowException, OSError) as error:
        raise AskfitError(f"Cannot read {path}. Delete it to have it made again. {error}") from None


def _to_arrow(array: np.ndarray) -> pa.Array:
    """Convert an array to a column of nested lists, with one level for each further axis."""
    if array.ndim == 1:
        return pa.array(array)
    lists, length = array.shape[:2]
    offsets = np.arange(lists + 1, dtype=np.int32) * length
    return pa.ListArray.from_arrays(
        offsets, _to_arrow(array.reshape(lists * length, *array.shape[2:]))
    )


def _to_numpy(column: pa.Array) -> np.ndarray:
    """Convert a column of nested lists to an array, padding the short lists with NaN."""
    if not pa.types.is_list(column.type):
        return column.to_numpy(zero_copy_only=False)
    items = _to_numpy(column.flatten())
    lengths = column.value_lengths().to_numpy()
    present = np.arange(lengths.max(initial=0)) < lengths[:, None]
    padded = np.full((*present.shape, *items.shape[1:]), np.nan)
    padded[present] = items
    return padded
