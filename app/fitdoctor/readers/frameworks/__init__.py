"""What each framework's names mean. These readers only annotate a table: pairing its columns is shared."""

from fitdoctor.readers.containers import Content
from fitdoctor.readers.containers.document import read_document
from fitdoctor.readers.frameworks import boosting, catboost, huggingface, networks, search, trackers, ultralytics
from fitdoctor.readers.layouts import average_folds, widen
from fitdoctor.readers.table import Table

_DOCUMENT_READERS = (huggingface.read_state, catboost.read_training)
# The more particular come first.
_FRAMEWORKS = (search.adapt, huggingface.adapt, ultralytics.adapt, boosting.adapt, networks.adapt)


def to_table(content: Content) -> Table:
    table = content if isinstance(content, Table) else _from_document(content)
    trackers.adapt(table)
    widen(table)
    for adapt in _FRAMEWORKS:
        if adapt(table):
            break
    average_folds(table)
    return table


def _from_document(document: Content) -> Table:
    if isinstance(document, dict):
        for read in _DOCUMENT_READERS:
            if (table := read(document)) is not None:
                return table
    return read_document(document)
