import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shoal.config import InputSettings
from shoal.formats.files import FileOptions, VectorFile, open_rows


@pytest.fixture
def read(tmp_path):
    def read_file(content, options=FileOptions(), name="rows", **settings):  # noqa: B008
        """The shape, the vectors, and the place and reason of each bad row."""
        path = tmp_path / name
        if isinstance(content, pa.Table):
            pq.write_table(content, path)
        elif isinstance(content, np.ndarray):
            with path.open("wb") as file:
                np.save(file, content)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        vectors, bad = [], []
        with open_rows(path, options) as rows:
            file = VectorFile(rows, InputSettings(**settings))
            for block, batch, _ in file.batches():
                vectors += batch.vectors.tolist()
                bad += [(block.place(at), e.reason) for at, e in sorted(batch.rejects.items())]
        return file.shape, vectors, bad

    return read_file
