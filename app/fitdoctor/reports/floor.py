"""What a report says about a floor."""

import math

from fitdoctor.reports.outline import Fact, Grid, Heading, Outline
from fitdoctor.schemas.floor import Floor

_SPLITS = {"random": "", "time": ", split by time", "group": ", split by groups"}
_MEANING = "This is the floor for these columns: better features can lower it."
_NEXT = (
    "To judge a model against it, save this result with --output floor.json, and give that file to "
    "fitdoctor diagnose as --best-possible."
)


def outline(floor: Floor) -> Outline:
    return Outline(
        headline=f"Best possible {floor.metric_in_words}: {floor.written(floor.best_possible)}",
        subject=f"{floor.rows:,} rows{_SPLITS[floor.split]}",
        tone="unsure" if floor.warnings else "good",
        summary=floor.summary,
        facts=[
            Fact("Best possible", floor.written(floor.best_possible), "an estimate"),
            Fact("90% interval", f"{floor.written(floor.low)} to {floor.written(floor.high)}"),
            Fact("Reached", floor.written(floor.reached), "by the best model, on held-out rows"),
            Fact("Dummy", floor.written(floor.dummy), f"always predicting the {floor.dummy_predicts}"),
            *_in_other_metrics(floor),
        ],
        tables=[_models(floor)],
        warnings=floor.warnings,
        notes=[_MEANING, _NEXT, *floor.notes],
    )


def _in_other_metrics(floor: Floor) -> list[Fact]:
    def fact(label: str, best: float, *ends: float) -> Fact:
        return Fact(label, floor.written(best), " to ".join(map(floor.written, sorted(ends))))

    errors = floor.best_possible, floor.low, floor.high
    if floor.metric == "error_rate":
        return [fact("As accuracy", *(1 - error for error in errors))]
    facts = [fact("As RMSE", *map(math.sqrt, errors))]
    return [*facts, fact("As R²", *(max(1 - error / floor.dummy, 0) for error in errors))] if floor.dummy else facts


def _models(floor: Floor) -> Grid:
    half, whole = floor.curve
    return Grid(
        "Models",
        [Heading("Model", numeric=False), Heading("Held-out error"), Heading("Share of the blend")],
        [[model.name, floor.written(model.error), f"{model.weight:.0%}"] for model in floor.models],
        f"Their blend got {floor.written(half.error)} from {half.rows:,} training rows, and "
        f"{floor.written(whole.error)} from {whole.rows:,}.",
    )
