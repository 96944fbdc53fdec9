"""The short report of a diagnosis: what is read at a glance, with nothing said twice."""

import re
from collections.abc import Iterator

from fitdoctor.reports.experiment import experiment_table, names_of, setting
from fitdoctor.reports.outline import Fact, Outline
from fitdoctor.reports.wording import at, chance
from fitdoctor.schemas.diagnosis import Diagnosis
from fitdoctor.schemas.next_run import NextRun
from fitdoctor.schemas.numerals import position, score

_MOST_RUNS, _MOST_SETTINGS, _MOST_NOTES = 5, 3, 3
# These pass the gate, and still change what a pass means.
_ALWAYS_SHOWN = ("no_validation", "too_good")
_SENTENCE_END = re.compile(r"(?<=[.?]) (?![a-z]+ )")
_ASIDE = re.compile(r"(.+) \((.+)\)")
# The readers' words for a guess at what the data is, and for a choice within it.
GUESS = re.compile(r"(?:^|: )(?:Took|Judged|Compared) |\btaken (?:as|for)\b")


def glance(diagnosis: Diagnosis, whole: Outline) -> Outline:
    # Only a sound pair of scores has a tolerance. Of any other run, the summary's facts are the figures.
    is_sound = diagnosis.tolerance is not None
    sentences = _SENTENCE_END.split(diagnosis.summary)
    summary = "" if is_sound else " ".join(sentences[:-1] or sentences)
    step = next_run(diagnosis, whole.headline) or _first_action(diagnosis, whole.headline, summary)
    said, warnings = f"{whole.headline} {summary} {step}", []
    for each in diagnosis.warnings:
        if each.severity == "critical" or each.code in (*diagnosis.gate.reasons, *_ALWAYS_SHOWN):
            warnings.append(each.model_copy(update={"message": _unsaid(each.message, said)}))
            said += f" {each.message}"
    experiment = diagnosis.experiment
    return Outline(
        headline=whole.headline,
        subject=whole.subject,
        tone=whole.tone,
        summary=summary,
        gate=diagnosis.gate.model_copy(update={"checked": None}),
        facts=[*(_figures(diagnosis, whole) if is_sound else ()), *_progress(diagnosis)],
        step=step,
        tables=[experiment_table(experiment, _MOST_RUNS, _MOST_SETTINGS)] if experiment else [],
        warnings=[each for each in warnings if each.message],
        notes=[note for note in dict.fromkeys(_notes(diagnosis)) if note not in said][:_MOST_NOTES],
    )


def next_run(diagnosis: Diagnosis, headline: str = "") -> Fact | None:
    if not (run := diagnosis.next_run):
        return None
    runs = diagnosis.experiment.runs if diagnosis.experiment else diagnosis.runs or []
    start = names_of(diagnosis.experiment).get(run.start_from, run.start_from)
    parts = [_unsaid(run.change, headline), f"start from {start}" if len(runs) > 1 else ""]
    parts += [", ".join(_unnamed_settings(diagnosis, run)), _odds(diagnosis, run)]
    what = "; ".join(part.removesuffix(".") for part in parts if part)
    reason = "" if run.validation is not None else _unsaid(run.reason, headline)
    return Fact("Next run" if what else "", what and f"{what}.", reason) if what or reason else None


def _unnamed_settings(diagnosis: Diagnosis, run: NextRun) -> Iterator[str]:
    before = diagnosis.settings or {}
    if (experiment := diagnosis.experiment) is not None:
        before = before | next((each.settings for each in experiment.runs if each.name == run.start_from), {})
    for name, value in run.settings.items():
        if before.get(name, value) != value and not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", run.change):
            yield f"{name}={setting(value)}"


def _odds(diagnosis: Diagnosis, run: NextRun) -> str:
    low, middle, high = (
        score(each and float(f"{each:.3g}"), diagnosis.unit) for each in (run.low, run.validation, run.high)
    )
    if len({low, middle, high}) < 3:
        low, middle, high = (score(each, diagnosis.unit) for each in (run.low, run.validation, run.high))
    span = "" if run.low is None or run.high is None else f" ({low} to {high})"
    expect = "" if run.validation is None else f"expect {middle}{span}"
    return ", ".join(filter(None, (expect, "" if run.p_helps is None else f"helps {chance(run.p_helps)}")))


def _first_action(diagnosis: Diagnosis, headline: str, summary: str) -> Fact | None:
    for action in diagnosis.actions[:1]:
        title, reason = _unsaid(f"{action.title}.", headline), _unsaid(action.reason, f"{headline} {summary}")
        if title or reason:
            return Fact("Next" if title else "", title, reason)
    return None


def _unsaid(text: str, said: str) -> str:
    """Without the sentences that were said. Of one that only adds an aside, the aside."""
    said, kept = said.casefold(), []
    for sentence in _SENTENCE_END.split(text):
        words = sentence.removesuffix(".")
        if (parts := _ASIDE.fullmatch(words)) and _is_in(parts[1], said):
            words, sentence = parts[2], f"{parts[2]}."
        if not _is_in(words, said):
            kept.append(sentence)
    return " ".join(kept)


def _is_in(words: str, said: str) -> bool:
    """As whole words and numbers: "to 0.1" is not in "to 0.15"."""
    return bool(re.search(rf"(?<!\w){re.escape(words.casefold())}(?![.,]?\w)", said))


def _figures(diagnosis: Diagnosis, whole: Outline) -> Iterator[Fact]:
    facts, where = {fact.label: fact for fact in whole.facts}, at(diagnosis, diagnosis.judged_at)
    if validation := facts.get("Validation"):
        is_placed = where and _is_in(where.partition(" ")[2], whole.headline.casefold())
        yield validation._replace(note=validation.note.removeprefix(where).lstrip(", ")) if is_placed else validation
    task = {
        f"Validation {each.name}": each
        for each in diagnosis.series or ()
        if each.role == "metric" and each.validation is not None
    }
    facts |= {label: Fact(label, score(each.validation, each.unit)) for label, each in task.items()}
    third = next((label for label in ("Keep", "Best validation", *task) if label in facts), "")
    for label in ("Training", third, "Target", "Best possible"):
        if fact := facts.get(label):
            yield fact if label in ("Keep", "Best validation") else fact._replace(note="")
    for worst in (diagnosis.slices or [])[:1]:
        yield Fact("Worst slice", score(worst.validation, diagnosis.unit), f"{worst.column}: {worst.value}")


def _progress(diagnosis: Diagnosis) -> Iterator[Fact]:
    if (progress := diagnosis.progress) and progress.state == "running":
        planned = "" if progress.planned is None else f" of {position(progress.planned)}"
        yield Fact("Running", at(diagnosis, progress.step).removeprefix("at ") + planned)


def _notes(diagnosis: Diagnosis) -> Iterator[str]:
    """What was not judged or was guessed, the gravest first."""
    left_out = [each for each in diagnosis.left_out if each.what in ("runs", "files", "metrics")]
    yield from (each.why for each in left_out)
    if source := diagnosis.source:
        if (
            source.run
            and len(source.runs) > 1
            and not diagnosis.experiment
            and all(each.what != "runs" for each in left_out)
        ):
            yield f'Judged "{source.run}", one of {len(source.runs):,} runs.'
        told = {each.why for each in left_out}
        # A second sentence says how to correct the guess, which the whole report has room for.
        yield from (_SENTENCE_END.split(note)[0] for note in source.repairs if GUESS.search(note) and note not in told)
