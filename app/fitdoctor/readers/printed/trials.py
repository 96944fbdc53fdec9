"""The line that Optuna logs for each trial, as the rows of its trials_dataframe()."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.printed.scanning import Printout
from fitdoctor.readers.table import Table

_TRIAL = re.compile(
    rb" Trial (?P<number>\d{1,9}) finished with value: (?P<value>[-+\w.]{1,32}) and parameters: "
    rb"\{(?P<parameters>[^\n{}]{0,5000}+)\}\. Best is trial \d{1,9} with value: (?P<best>[-+\w.]{1,32})\."
)
_PARAMETER = re.compile(r"'([^']{1,200})': ('[^']*+'|\([^()]*+\)|\[[^\[\]]*+\]|[^,]++)")
_NEW_STUDY = b" A new study created "


def read_studies(printout: Printout) -> Iterator[tuple[int, Table]]:
    """Each study with its last line."""
    trials = list(_TRIAL.finditer(printout.text))
    starts = [
        place
        for place, (earlier, later) in enumerate(pairwise(trials), 1)
        if later["number"] == b"0" != earlier["number"]
        or printout.text.find(_NEW_STUDY, earlier.end(), later.start()) >= 0
    ]
    for start, end in pairwise([0, *starts, len(trials)]) if trials else ():
        own = trials[start:end]
        table = read_records(map(_row, own))
        table.lines = {0: own[0][0].decode(errors="replace").strip()}
        values, best = table.columns["value"], table.columns.pop("best").numbers
        # The direction is not logged, but a trial that is not the best shows it.
        if len(beaten := np.flatnonzero(np.abs(values.numbers - best) > 0)):
            values.higher_is_better = bool(best[beaten[0]] > values.numbers[beaten[0]])
        yield int(np.searchsorted(printout.starts, own[-1].end())) - 1, table


def _row(trial: re.Match[bytes]) -> dict[str, str]:
    parameters = _PARAMETER.findall(trial["parameters"].decode(errors="replace"))
    row = {name: trial[name].decode() for name in ("number", "value", "best")}
    return row | {f"params_{name}": value.strip("'") for name, value in parameters}
