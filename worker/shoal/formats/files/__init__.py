"""CSV, JSON Lines, Parquet and `.npy` files as batches of vectors, in bounded memory."""

from shoal.formats.files.block import Block, FileOptions, Rows
from shoal.formats.files.opening import open_rows
from shoal.formats.files.vector_file import VectorFile

__all__ = ["Block", "FileOptions", "Rows", "VectorFile", "open_rows"]
