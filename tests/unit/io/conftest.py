import pytest

from askfit.io.reading import read_measurements
from askfit.io.table import ReadOptions
from support.tables import in_file_order


@pytest.fixture
def measure(tmp_path):
    """Read this content, given the names of columns and the reader's options as keywords."""

    def measure(content, **keywords):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        options = {key: keywords.pop(key) for key in ReadOptions._fields if key in keywords}
        return read_measurements(path, **keywords, options=ReadOptions(**options))

    return measure


@pytest.fixture
def read(measure):
    return lambda content, **keywords: in_file_order(measure(content, **keywords))
