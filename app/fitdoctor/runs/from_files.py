"""The logs of one or more files to an experiment: every run gets a name, and one of each file is picked."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from posixpath import dirname
from typing import Any, NamedTuple

import numpy as np

from fitdoctor.runs import pairing
from fitdoctor.runs.binding import bind
from fitdoctor.runs.experiment import Experiment
from fitdoctor.runs.from_log import runs_of_log
from fitdoctor.runs.from_request import runs_of_request
from fitdoctor.runs.run import Run
from fitdoctor.runs.seeds import Place, Seeds, group_seeds, shared_name
from fitdoctor.runs.training_run import TrainingRun
from fitdoctor.schemas import numerals
from fitdoctor.schemas.errors import InputError, blaming
from fitdoctor.schemas.limits import MAX_RUNS
from fitdoctor.schemas.log import Log
from fitdoctor.schemas.observations import Iterations
from fitdoctor.schemas.omissions import Omission, sentences
from fitdoctor.schemas.quoting import listed, quoted
from fitdoctor.schemas.reading import BEST_RUN, FileOptions, Reading
from fitdoctor.schemas.seed_names import names_seeds, seed_in, short_names, without_numbers, without_seed
from fitdoctor.schemas.setting_names import role_of, settings_in
from fitdoctor.schemas.source import SourceRun

# A file, its folder and the one above it, which Lightning's version_0 needs.
_NAMING_PARTS = 3

Files = Mapping[str, Sequence[Log | Reading]]
"""What was read of each file or folder, by the name that the user gave it."""


class _Found(NamedTuple):
    place: Place
    name: str
    """What the option `run` takes to pick it."""
    runs: Sequence[Run]
    key: Hashable = None
    """Equal for the seeds of one run."""


class _File(NamedTuple):
    found: list[_Found]
    unscored: list[Log]
    """Logs that give no run, and that may be later than those that do."""


def experiment_in(files: Files, options: FileOptions) -> Experiment:
    """Several files follow one another, oldest first. Of each, the run that is named counts, or else its last."""
    read = {name: _read_file(name, logs, options) for name, logs in files.items()}
    keys = iter(group_seeds([each.place for file in read.values() for each in file.found]))
    for file in read.values():
        file.found[:] = [each._replace(key=next(keys)) for each in file.found]
    first, *rest = read.values()
    is_search = not rest and _is_search(first, options.run)
    chosen = (
        _as_search(first)
        if is_search
        else [each for name, file in read.items() for each in _choose(name, file, _asked_run(file, options.run))]
    )
    compared = _grouped(chosen)
    if bound := bind(options, compared[-1].runs[0].metrics_offered):
        experiment = experiment_in(files, options.model_copy(update=bound[0]))
        _tell([run for each in experiment.runs for run in each.runs], [bound[1]])
        return experiment
    if len(compared) > 1 and (table := as_one_table(compared)):
        compared = [Seeds(table.name, [table])]
    taken = {id(each) for each in chosen}
    others = _grouped([each for file in read.values() for each in file.found if id(each) not in taken])
    is_sequence = any(
        isinstance(getattr(log, "observation", None), Iterations) for logs in files.values() for log in logs
    )
    is_chosen = bool(options.metric or options.validation_column)
    return Experiment([*others, *compared], compared, is_sequence or len(compared) > 1, is_chosen, is_search)


def seeds_in(name: str, files: Files, options: FileOptions) -> Seeds:
    """Every run in these files, as one side of a comparison."""
    runs = []
    for file, logs in files.items():
        found, unscored = _read_file(file, logs, options)
        runs += (own := [run for each in found for run in each.runs])
        _leave_out(own, _lost(unscored, len(own)))
    if len(runs) > MAX_RUNS:
        raise InputError(f"One side has more than the limit of {MAX_RUNS:,} runs. Send fewer.")
    return Seeds(name, runs)


def as_one_table(runs: Sequence[Seeds]) -> Run | None:
    """Tables of examples are compared as the versions of one table, and so on the same examples."""
    tables = [run for each in runs for run in each.runs if run.request.kind == "examples"]
    if not len(tables) == len(runs) == sum(len(each.runs) for each in runs):
        return None
    from fitdoctor.runs.versions import as_versions

    last = replace(tables[-1], request=as_versions({each.name: each.runs[0].request for each in runs}))  # type: ignore[misc]
    last.left_out = [*(each._replace(out_of=0) for run in tables[:-1] for each in run.left_out), *last.left_out]
    told = last.source.repairs if last.source else []
    _tell(
        [last],
        list(dict.fromkeys(note for run in tables if run.source for note in run.source.repairs if note not in told)),
    )
    return last


def _by_key(found: Sequence[_Found]) -> list[list[_Found]]:
    """In the order of their last seeds."""
    groups: dict[Hashable, list[_Found]] = {}
    for each in found:
        groups[each.key] = [*groups.pop(each.key, []), each]
    return list(groups.values())


def _grouped(found: Sequence[_Found]) -> list[Seeds]:
    groups = []
    for members in _by_key(found):
        runs = [run for each in members for run in each.runs]
        if len(members) > 1:
            _tell(runs, [f"Took {len(runs):,} seeds or folds as repeats of one run."])
        groups.append(Seeds(runs[0].name if len(runs) == 1 else shared_name([each.place for each in members]), runs))
    return groups


def _read_file(file: str, logs: Sequence[Log | Reading], options: FileOptions) -> _File:
    found: dict[str, _Found] = {}
    faults: dict[Log, InputError] = {}
    seen: dict[tuple[str, bytes], str] = {}
    latest = 0
    # Beside runs that were validated, one that was not is a run that lost its scores, unless it is asked for.
    needs_validation = options.run in (None, BEST_RUN) and any(
        isinstance(log, Log) and pairing.is_validated(log) for log in logs
    )
    for position, log in enumerate(logs):
        try:
            own = list(_runs_of(file, log, options, needs_validation))
        except InputError as fault:
            assert isinstance(log, Log), "a request has been validated already"
            faults[log] = fault
            continue
        # A framework may write one run to two files of its folder.
        first = seen.setdefault(key, log.part) if (key := _as_copy(own[-1])) else log.part
        if first != log.part and without_numbers(first) != without_numbers(log.part):
            continue
        latest = position
        for each in own:
            name = each.name or str(len(found) + 1)
            name = f"{name} #{len(found) + 1}" if name in found else name
            found[name] = each._replace(name=name)
    if not found:
        with blaming(file):
            raise _no_run(faults)
    for each in found.values():
        name = file if len(found) == 1 else f"{file.rstrip('/')}/{each.name}".removeprefix("/" * (not file))
        for run in each.runs:
            run.name = f"{name} {run.name}".strip()
            roles = set(map(role_of, run.settings)) - {None}
            named = settings_in("/".join(each.place.path.split("/")[-_NAMING_PARTS:]))
            run.settings = {key: value for key, value in named.items() if role_of(key) not in roles} | dict(
                run.settings
            )
    return _File(list(found.values()), [log for log in faults if log.part or log.seed or log in logs[latest:]])


def _runs_of(file: str, log: Log | Reading, options: FileOptions, needs_validation: bool) -> Iterator[_Found]:
    if isinstance(log, Reading):
        for name, seeds in runs_of_request("", log.observation, log.source):
            _leave_out(seeds, log.left_out)
            yield _Found(Place(file, log.part, name, is_compared=bool(name)), log.part or name, seeds)
        return
    with np.errstate(all="ignore"):
        runs = runs_of_log(log, options, needs_validation)
    for number, run in enumerate(runs, 1):
        name = " ".join(filter(None, (log.name, log.seed)))
        place = Place(file, log.part, log.name.removeprefix(log.part).strip(), log.seed, len(runs) - number)
        yield _Found(place, f"{name} #{number}" if name and len(runs) > 1 else name, [replace(run, name="")])


def _as_copy(found: _Found) -> tuple[str, bytes] | None:
    """What two files of one run would share. Seeds are separate runs however alike they are, as are runs that broke."""
    (run, *_), place = found.runs, found.place
    if (
        seed_in(place.part)
        or not isinstance(run, TrainingRun)
        or run.crash is not None
        or np.isnan(scores := run.validation_points.scores).any()
    ):
        return None
    return dirname(place.part), scores.tobytes()


def _no_run(faults: dict[Log, InputError]) -> InputError:
    if not faults:
        return InputError("The file holds no table of scores. Send a training log, such as a CSV file.")
    log, last = max(reversed(faults.items()), key=lambda item: bool(pairing.held_out(item[0])))
    return InputError(f"In {quoted(log.part)}: {last}") if log.part else last


def _asked_run(file: _File, run: str | None) -> str | None:
    """None for the best, unless a run has that name."""
    return None if run == BEST_RUN and all(each.name != run for each in file.found) else run


def _is_search(file: _File, asked: str | None) -> bool:
    """Whether the best run is asked for, or a folder's runs, which have no order, differ in their settings."""
    groups = _by_key(file.found)
    if asked is not None:
        return _asked_run(file, asked) is None and len(groups) > 1
    last = {each.place.part for each in groups[-1]}
    settings = {_as_set_up(group[0].runs[0]) for group in groups}
    return len(settings - {"[]"}) > 1 and any(each.place.part not in last for each in file.found)


def _as_set_up(run: Run) -> str:
    """The Trainer keeps its rate only in a pickle and in its log. A run that was resumed shows only a decayed one."""
    settings = {name: value for name, value in run.settings.items() if not names_seeds(name)}
    if isinstance(run, TrainingRun) and run.shows_its_start and (rate := run.setup.rate):
        settings["rate"] = rate
    return repr(sorted(settings.items()))


def _as_search(file: _File) -> list[_Found]:
    """Any of its runs, until the best is known. One that left no scores may have been the best."""
    groups, runs = _by_key(file.found), [run for each in file.found for run in each.runs]
    crashed = [run.name for run in runs if run.crash is not None]
    lost = _lost(file.unscored, len(groups))
    lost += [Omission("runs", len(crashed), f"{listed(crashed)} crashed.", len(runs))] * bool(crashed)
    _leave_out(runs, lost)
    _tell(runs, [f"Judged the best of {len(groups):,} runs. Set run to pick another."])
    return next((group for group in groups if group[0].runs[0].metrics_offered), groups[-1])


def _choose(name: str, file: _File, asked: str | None) -> list[_Found]:
    """The seeds of one run, or every run of a request that lists them in order."""
    if file.found[-1].place.is_compared:
        return file.found
    named: dict[str, list[_Found]] = {}
    for number, group in enumerate(_by_key(file.found), 1):
        shared = group[-1].name if len(group) == 1 else shared_name([each.place._replace(file="") for each in group])
        named[f"{shared} #{number}" if shared in named else shared or str(number)] = group
    with blaming(name):
        label = _last(named, file.unscored) if asked is None else _named(named, file.found, asked)
    chosen = named.get(label) or [each for each in file.found if each.name == label]
    runs, repairs = [run for each in chosen for run in each.runs], []
    if asked is None and len(named) > 1:
        repairs.append(f"Judged the last of {len(named):,} runs, {quoted(label)}. Set run to pick another.")
        _leave_out(runs, [Omission("runs", len(named) - 1, repairs[-1])])
    parts = {without_seed(each.place.part) for each in chosen}
    if asked is None or len(chosen) > 1:
        _leave_out(runs, lost := _lost([log for log in file.unscored if without_seed(log.part) in parts], len(runs)))
        repairs += sentences(lost)
    else:
        # One run was asked for, so the others are not missed.
        for run in runs:
            run.left_out = [each._replace(out_of=0) if each.what == "runs" else each for each in run.left_out]
    listing = [_listing(name, named[name][-1].runs[-1]) for name in list(named)[-MAX_RUNS:] if len(named) > 1]
    _tell(runs, repairs, runs=listing, run=label if listing else None)
    return chosen


def _lost(unscored: Sequence[Log], judged: int) -> list[Omission]:
    if not unscored:
        return []
    names = listed(" ".join(filter(None, (log.name or log.part, log.seed))) or "the last" for log in unscored)
    why = f"Found no scores to judge in {numerals.count(len(unscored), 'run')}: {names}. Set run to judge another."
    return [Omission("runs", len(unscored), why, len(unscored) + judged)]


def _leave_out(runs: Sequence[Run], omissions: Sequence[Omission]) -> None:
    for run in runs:
        run.left_out = [*run.left_out, *omissions]


def _last(named: dict[str, list[_Found]], unscored: list[Log]) -> str:
    parts = [{each.place.part for each in group} for group in named.values()]
    folders = {without_seed(dirname(part)) for own in parts for part in own}
    # An older run must never pass for one that cannot be read.
    strays = [log.part for log in unscored if without_seed(dirname(log.part)) not in folders]
    if strays or not all(own <= parts[-1] for own in parts):
        raise InputError(
            f"There are several logs here, and nothing tells which is the latest: {listed([*named, *strays])}. "
            f"Name one in run{f', or set run to {BEST_RUN} to judge them together' * (len(named) > 1)}."
        )
    return next(reversed(named))


def _named(named: dict[str, list[_Found]], found: list[_Found], asked: str) -> str:
    """A run by its name or number, or one of its seeds."""
    names = [*(each.name for each in found), *named]
    spellings = {short: name for name, short in short_names(named).items()}
    spellings |= {name.casefold(): name for name in names} | {name: name for name in names}
    spellings |= {str(number): name for number, name in enumerate(named, 1) if str(number) not in named}
    if (name := spellings.get(asked) or spellings.get(asked.casefold())) is None:
        raise InputError(f"run: no run with scores is named {quoted(asked)}. Choose from {listed(named)}.")
    return name


def _listing(name: str, run: Run) -> SourceRun:
    if isinstance(run, TrainingRun):
        scores: Any = run.validation_points.scores
    else:
        scores = written if isinstance(written := getattr(run.request, "validation", None), list) else [written]
    last = np.mean(np.array(scores[-1], float)) if isinstance(scores[-1], float | list) else np.nan
    return SourceRun(name=name, points=len(scores), last=float(last) if np.isfinite(last) else None)


def _tell(runs: Sequence[Run], repairs: list[str], /, **fields: object) -> None:
    for run in runs:
        if run.source:
            run.source = run.source.model_copy(update={"repairs": [*run.source.repairs, *repairs], **fields})
