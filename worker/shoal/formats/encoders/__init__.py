"""A file's rows to record values, in the format that the worker is set to read."""

from shoal.formats.encoders.rows import RowEncoder

__all__ = ["RowEncoder"]
