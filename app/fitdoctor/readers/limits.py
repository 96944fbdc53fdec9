"""How much a file may hold, beyond its size in bytes."""

from fitdoctor.schemas.limits import MAX_BODY_BYTES

# Twice the features that a data set may have; trackers' exports reach a few thousand.
MAX_COLUMNS = 20_000
# Packing a log gains no room over sending it as it is.
MAX_UNPACKED_BYTES = MAX_BODY_BYTES
# Files in an archive. MLflow keeps one per metric.
MAX_FILES = 10_000
# A full sheet, 20 columns wide. Empty cells count: they take time to visit, though no space in the file.
MAX_WORKBOOK_CELLS = 20 * 2**20

LIMITS = {
    "max_file_columns": MAX_COLUMNS,
    "max_unpacked_bytes": MAX_UNPACKED_BYTES,
    "max_archive_files": MAX_FILES,
    "max_workbook_cells": MAX_WORKBOOK_CELLS,
}
