"""What a report says about a floor."""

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
            Fact("90% interval", _interval(floor)),
            Fact("Reached", floor.written(floor.reached), "by the best model, on held-out rows"),
            Fact("Dummy", floor.written(floor.dummy), f"always predicting the {floor.dummy_predicts}"),
            *_in_other_metrics(floor),
        ],
        tables=[_models(floor.in_loss)],
        warnings=floor.warnings,
        notes=[_MEANING, _NEXT, *floor.notes],
    )


def _in_other_metrics(floor: Floor) -> list[Fact]:
    others = [floor.led_by(each) for each in floor.metrics if each.metric != floor.metric]
    return [Fact(f"As {each.metric_in_words}", each.written(each.best_possible), _interval(each)) for each in others]


def _interval(floor: Floor) -> str:
    return f"{floor.written(floor.low)} to {floor.written(floor.high)}"


def _models(floor: Floor) -> Grid:
    half, whole = floor.curve
    return Grid(
        "Models",
        [Heading("Model", numeric=False), Heading(f"Held-out {floor.metric_in_words}"), Heading("Share of the blend")],
        [[model.name, floor.written(model.error), f"{model.weight:.0%}"] for model in floor.models],
        f"Their blend got {floor.written(half.error)} from {half.rows:,} training rows, and "
        f"{floor.written(whole.error)} from {whole.rows:,}.",
    )
