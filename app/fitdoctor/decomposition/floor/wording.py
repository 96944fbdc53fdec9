"""A floor in words."""

from fitdoctor.decomposition.cautions import table_warnings
from fitdoctor.decomposition.floor.design import Design
from fitdoctor.decomposition.sources import Rows
from fitdoctor.diagnosis.checks import TOO_LITTLE_LEFT
from fitdoctor.schemas.diagnosis import Caution
from fitdoctor.schemas.floor import Floor
from fitdoctor.schemas.numerals import count
from fitdoctor.schemas.quoting import quoted

# A floor within this share of the dummy's error leaves nothing that is worth a model.
_NOTHING_TO_GAIN = 0.03
# An interval wider than this share of the error that was reached settles little.
_WIDE = 0.6


def summarize(floor: Floor) -> str:
    best, low, high, reached, dummy = map(
        floor.written, (floor.best_possible, floor.low, floor.high, floor.reached, floor.dummy)
    )
    return (
        f"The {'highest' if floor.higher_is_better else 'lowest'} {floor.metric_in_words} that any model could reach "
        f"on these columns is about {best}, with a 90% interval from {low} to {high}. The best model here reached "
        f"{reached} on held-out rows, and always predicting the {floor.dummy_predicts} gives {dummy}."
    )


def warnings_of(floor: Floor, design: Design) -> list[Caution]:
    of_table = list(table_warnings(design.rows, is_by_time=design.is_by_time))
    return of_table + [each for each in _of_figures(floor) if all(each.code != said.code for said in of_table)]


def _of_figures(whole: Floor) -> list[Caution]:
    floor = whole.in_loss
    # Whoever asks for more than the count of mistakes may have a rare class, which only the probabilities find.
    looks_deeper = whole.loss == "zero_one" and whole.metric not in ("error_rate", "accuracy")
    judged = [floor, *(whole.led_by(each) for each in whole.metrics if looks_deeper and each.metric == "log_loss")]
    if all(each.best_possible >= (1 - _NOTHING_TO_GAIN) * each.dummy for each in judged):
        message = (
            f"No model is likely to do much better on these columns than always predicting the {whole.dummy_predicts}. "
            "Look for better features before you try other models."
        )
        if whole.loss == "zero_one" and not looks_deeper:
            message += " Where one class is rare, a model may still rank the rows well, which an error rate hides."
        return [Caution(code="no_learning", severity="warning", message=message)]
    if floor.reached <= TOO_LITTLE_LEFT * floor.dummy:
        message = (
            "These columns predict the target almost perfectly. If one of them is not known at the time of a "
            "prediction, leave it out with ignore."
        )
        return [Caution(code="possible_leakage", severity="info", message=message)]
    if floor.high - floor.low > _WIDE * floor.reached:
        message = (
            f"With {count(whole.rows, 'row')} the interval is wide, so go by it and not by the single figure. "
            "More rows would narrow it."
        )
        return [Caution(code="small_validation_set", severity="info", message=message)]
    return []


def describe_metrics(rows: Rows) -> list[str]:
    if rows.positive is None:
        return ["AUC, average precision and F1 are plain means over the classes."] if rows.classes else []
    return [f"Average precision and F1 are those of the class {quoted(rows.labels[rows.positive])}."]


def describe_split(design: Design) -> str:
    scored, folds = sum(len(each.test) for each in design.rounds), len(design.rounds)
    if design.is_by_time:
        how = f"the latest {scored:,} rows, in {count(folds, 'block')}, after fitting only on the rows before each"
    else:
        how = f"{scored:,} rows that were held out at random, in {count(folds, 'fold')}"
    return f"The models were scored on {how}, with seed {design.request.seed}."
