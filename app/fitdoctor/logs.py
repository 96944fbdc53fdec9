"""Logs to their answers: the one path that the service, the command line and Python callers share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fitdoctor.diagnosis import assess
from fitdoctor.options import from_flat
from fitdoctor.readers import log_bytes, logs_bytes, read_log
from fitdoctor.runs.experiment import Experiment
from fitdoctor.runs.from_diagnosis import request_behind
from fitdoctor.runs.from_files import Files, experiment_in
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.errors import InputError, blaming
from fitdoctor.schemas.observations import Options
from fitdoctor.schemas.quoting import distinct_names
from fitdoctor.schemas.reading import FileOptions, Reading


def read_files(logs: object, options: FileOptions) -> Files:
    files = {}
    for name, data in logs_bytes(logs, options).items():
        with blaming(name):
            files[name] = read_log(data, options)
    return files


def read_experiment(log: object, options: FileOptions) -> Experiment:
    return experiment_in({"": read_log(log_bytes(log, options), options)}, options)


def diagnose_log(data: object, options: FileOptions | None = None, **flat: Any) -> Diagnosis:
    """Diagnose a training log: its bytes or text, the path of a file or folder, or a framework's own object.

    Options may also be written flat, as in `diagnose_log("log.csv", target=0.2, model_family="fine_tune")`.
    """
    return assess(read_experiment(data, from_flat(FileOptions, flat, options or FileOptions())))


def diagnose_logs(logs: object, options: FileOptions | None = None, **flat: Any) -> Diagnosis:
    """Diagnose the last of several logs, and compare it with those before it. Seeds of one run are judged together.

    They are a list, oldest first, or a mapping from names, of anything that `diagnose_log` takes.
    """
    options = from_flat(FileOptions, flat, options or FileOptions())
    if not (files := read_files(logs, options)):
        raise InputError("There is no log. Send at least one.")
    return assess(experiment_in(files, options))


def compare_runs(runs: Sequence[tuple[str, Diagnosis]], options: Options | None = None) -> Diagnosis:
    """What `diagnose_logs` says of these runs, oldest first, where only their diagnoses are left.

    A whole log shows more than its diagnosis does, so what failed the last one's gate fails this one's too.
    """
    if not runs:
        raise InputError("There are no runs to compare. Give each one's name and diagnosis, oldest first.")
    if len(runs) == 1:
        return runs[0][1]
    options = options or Options()
    files = distinct_names((name, [Reading(request_behind(run, options), run.source)]) for name, run in runs)
    experiment = experiment_in(files, FileOptions(metric=options.metric))
    return assess(replace(experiment, earlier=runs[-1][1] if len(experiment.compared[-1].runs) == 1 else None))
