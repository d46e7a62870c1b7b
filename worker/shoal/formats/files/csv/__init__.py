"""Tables as text: CSV, TSV and columns that are lined up with spaces."""

from shoal.formats.files.csv.reader import csv_rows

__all__ = ["csv_rows"]
