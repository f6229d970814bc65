"""Functions with points measured on them.

Datasets and result tables as Parquet files that record their format and settings.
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


@dataclass(frozen=True)
class Corpus:
    """One function a row. Rows of unequal length are padded with NaN."""

    target: np.ndarray  # (rows,) the text that a network should write
    form: np.ndarray  # (rows,) infix text, which with `constants` is the function
    constants: np.ndarray  # (rows, most constants)
    x: np.ndarray  # (rows, points, variables)
    y: np.ndarray  # (rows, points), not finite where the function has no value
    x_score: np.ndarray  # (rows, points, variables), for scoring only; no points in training sets

    @classmethod
    def of(
        cls,
        target: Sequence[str],
        form: Sequence[str],
        x: np.ndarray,
        constants: np.ndarray | None = None,
        x_score: np.ndarray | None = None,
    ) -> Self:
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
        return cls(*(_join([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def functions(self) -> Functions:
        return Functions.of(self.form.tolist(), self.constants)

    @property
    def y_score(self) -> np.ndarray:
        """The truth at `x_score`. Padding has none, even where the function is a constant."""
        return np.where(np.isnan(self.x_score[..., 0]), np.nan, self.functions(self.x_score))


def _join(arrays: list[np.ndarray]) -> np.ndarray:
    if arrays[0].ndim == 1:
        return np.concatenate(arrays)
    shape = np.max([array.shape for array in arrays], axis=0)
    joined = np.full((sum(map(len, arrays)), *shape[1:]), np.nan)
    start = 0
    for array in arrays:
        joined[start : start + len(array)][(slice(None), *map(slice, array.shape[1:]))] = array
        start += len(array)
    return joined


CHUNK_ROWS = 4096

_NUMBERS = pa.list_(pa.float64())
_DATASET = pa.schema(
    {
        "target": pa.string(),
        "form": pa.string(),
        "constants": _NUMBERS,
        "x": pa.list_(_NUMBERS),
        "y": _NUMBERS,
        "x_score": pa.list_(_NUMBERS),
    }
)


def write_dataset(path: Path, chunks: Iterable[Corpus], settings: Mapping[str, Any]) -> None:
    """Write chunk by chunk, so that memory does not grow with the dataset."""
    schema = _DATASET.with_metadata(make_header("dataset", settings))
    with (
        atomic(path) as partial,
        pq.ParquetWriter(partial, schema, write_page_checksum=True) as out,
    ):
        for chunk in chunks:
            columns = [_to_arrow(getattr(chunk, name)) for name in schema.names]
            out.write_table(pa.table(columns, schema), row_group_size=CHUNK_ROWS)


def read_chunks(*paths: Path) -> Iterator[Corpus]:
    """The datasets' rows in order, a few thousand at a time."""
    for path in paths:
        with _open(path, "dataset") as file:
            for batch in file.iter_batches(CHUNK_ROWS, use_threads=False):
                yield Corpus(**{name: _to_numpy(batch[name]) for name in _DATASET.names})


def read_dataset(*paths: Path) -> Corpus:
    """All the rows of these datasets, in order."""
    chunks = list(read_chunks(*paths))
    if not chunks:
        raise AskfitError(f"{paths[0]} has no rows. Ask for a larger corpus.")
    return Corpus.concatenate(chunks)


def count_targets(*paths: Path) -> Counter[str]:
    """How many rows of these datasets have each target."""
    counts: Counter[str] = Counter()
    for path in paths:
        with _open(path, "dataset") as file:
            counts.update(file.read(["target"])["target"].to_pylist())
    return counts


def read_counts(path: Path) -> dict[str, int]:
    """What `count_targets` found, from a table with the columns `target` and `count`."""
    table = read_table(path)
    return dict(zip(table["target"], table["count"], strict=True))


def count_rows(*paths: Path) -> int:
    """The rows of these datasets together, without reading them."""
    rows = 0
    for path in paths:
        with _open(path, "dataset") as file:
            rows += file.metadata.num_rows
    return rows


def write_table(path: Path, table: pd.DataFrame, settings: Mapping[str, Any]) -> None:
    """A `.csv` path gets plain CSV, for people. Any other gets Parquet."""
    with atomic(path) as partial:
        if path.suffix == ".csv":
            table.to_csv(partial, index=False, float_format="%.6g")
        else:
            arrow = pa.Table.from_pandas(table, preserve_index=False)
            arrow = arrow.replace_schema_metadata(make_header("table", settings))
            pq.write_table(arrow, partial, write_page_checksum=True)


def read_table(*paths: Path) -> pd.DataFrame:
    """The rows of these CSV or Parquet tables, one under another."""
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
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            read_header(path, kind, (file.schema_arrow.metadata or {}).get(HEADER_KEY.encode()))
            yield file
    except (pa.ArrowException, OSError) as error:
        raise AskfitError(f"Cannot read {path}. Delete it to have it made again. {error}") from None


def _to_arrow(array: np.ndarray) -> pa.Array:
    if array.ndim == 1:
        return pa.array(array)
    lists, length = array.shape[:2]
    offsets = np.arange(lists + 1, dtype=np.int32) * length
    return pa.ListArray.from_arrays(
        offsets, _to_arrow(array.reshape(lists * length, *array.shape[2:]))
    )


def _to_numpy(column: pa.Array) -> np.ndarray:
    if not pa.types.is_list(column.type):
        return column.to_numpy(zero_copy_only=False)
    items = _to_numpy(column.flatten())
    lengths = column.value_lengths().to_numpy()
    present = np.arange(lengths.max(initial=0)) < lengths[:, None]
    padded = np.full((*present.shape, *items.shape[1:]), np.nan)
    padded[present] = items
    return padded
