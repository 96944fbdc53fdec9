"""A dictionary of lists as Python prints it, such as the `history` of a Keras fit."""

import re
from collections.abc import Iterator

from fitdoctor.readers.cells import ColumnBuilder
from fitdoctor.readers.printed.scanning import Printout
from fitdoctor.readers.table import Table

_ENTRY = rb"'([\w /@.-]{1,80})':\s*+\[([^\[\]{}']*+)\]"
_DICTIONARY = re.compile(rb"\{(?:%b,?\s*+){2,100}+\}" % _ENTRY)


def read_dictionaries(printout: Printout) -> Iterator[tuple[int, Table]]:
    """Each with its first line. Without a val_loss, the lists may as well hold folds, and are left."""
    for found in _DICTIONARY.finditer(printout.text):
        lists = {
            name.decode(): cells.decode(errors="replace").split(",") for name, cells in re.findall(_ENTRY, found[0])
        }
        length = max(map(len, lists.values()))
        # A shorter list was logged less often, and nothing says when.
        if length < 2 or "val_loss" not in lists or len(lists["val_loss"]) < length:
            continue
        table = Table(length, lines={0: " ".join(found[0][:1000].decode(errors="replace").split())})
        for name, cells in lists.items():
            builder = ColumnBuilder()
            builder.extend(range(len(cells)), [cell.strip() for cell in cells])
            table.add(builder.build(name))
        yield printout.line_at(found.start()), table
