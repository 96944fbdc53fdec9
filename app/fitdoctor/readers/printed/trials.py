"""The line that Optuna logs for each trial, as the rows of its trials_dataframe()."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fitdoctor.readers.cells import read_records
from fitdoctor.readers.frameworks.tuners import CONSTRAINTS
from fitdoctor.readers.names import meaning_of
from fitdoctor.readers.printed.scanning import Printout
from fitdoctor.readers.table import Column, Numbers, Table
from fitdoctor.schemas.errors import InputError

_TRIAL = re.compile(
    rb"Trial (?P<number>\d{1,9}) (?:(?P<state>pruned(?=\.)|failed(?= with parameters| because))|finished with value: "
    # set_metric_names makes a dict of the value, and no trial is the best until one meets the constraints.
    rb"(?:\{'(?P<name>[^'\n]{1,200})': )?(?P<value>[-+\w.]{1,32})\}? and parameters: "
    rb"\{(?P<parameters>[^\n{}]{0,5000}+)\}\.(?: Best is trial \d{1,9} with value: (?P<best>[-+\w.]{1,32})\.)?)"
)
_PARAMETER = re.compile(r"'([^']{1,200})': ('[^']*+'|\([^()]*+\)|\[[^\[\]]*+\]|[^,]++)")
_FIX = "Send the study's database, or its trials_dataframe()."
_NEW_STUDY = b"A new study created "


def read_studies(printout: Printout) -> Iterator[tuple[int, Table]]:
    """Each study with its last line."""
    trials = list(_TRIAL.finditer(printout.text))
    if not any(trial["value"] for trial in trials):
        return
    if printout.text.find(b" finished with values: ", trials[-1].end()) >= 0:
        raise InputError(f"The last study has several objectives, and its log gives no directions. {_FIX}")
    starts, has_first = [0], trials[0]["number"] == b"0"
    for place, (earlier, later) in enumerate(pairwise(trials), 1):
        # Among trials that run side by side, the first need not end first.
        is_again = has_first and later["number"] == b"0" != earlier["number"]
        if is_again or printout.text.find(_NEW_STUDY, earlier.end(), later.start()) >= 0:
            starts, has_first = [*starts, place], False
        has_first |= later["number"] == b"0"
    for start, end in pairwise([*starts, len(trials)]):
        own = trials[start:end]
        table = read_records(map(_row, own))
        table.lines = {0: own[0][0].decode(errors="replace").strip()}
        if values := next((column for column in table if column.name.startswith("value")), None):
            _read_best(table, values, table.columns.pop("best").at(values.rows))
        yield int(np.searchsorted(printout.starts, own[-1].end())) - 1, table


def _read_best(table: Table, values: Column, best: Numbers) -> None:
    """Neither the direction nor the constraints are logged, but the best value so far shows both."""
    known, ahead = best[~np.isnan(best)], values.numbers - best
    metric = meaning_of(values.name).metric
    if len(known) and known[0] != known[-1]:
        values.higher_is_better = bool(known[-1] > known[0])
    elif (ahead < 0).any() != (ahead > 0).any():
        values.higher_is_better = bool((ahead < 0).any())
    elif (ahead < 0).any():
        if metric is None:
            raise InputError(
                f"Trials lie on both sides of the best, so the log does not show which break a constraint. {_FIX}"
            )
        values.higher_is_better = metric.higher_is_better
    is_infeasible = np.isnan(best) | (ahead > 0 if values.higher_is_better else ahead < 0)
    table.add(Column(CONSTRAINTS, values.rows, is_infeasible.astype(float)))


def _row(trial: re.Match[bytes]) -> dict[str, str]:
    found = {name: text.decode(errors="replace") for name, text in trial.groupdict(b"").items()}
    row = {"number": found["number"], "state": found["state"] or "complete"}
    if found["value"]:
        row |= {f"value_{found['name']}".removesuffix("_"): found["value"], "best": found["best"]}
    return row | {f"params_{name}": value.strip("'") for name, value in _PARAMETER.findall(found["parameters"])}
