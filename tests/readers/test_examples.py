import numpy as np
import pandas as pd
import pytest
from pytest import approx

from fitdoctor.logs import diagnose_log
from fitdoctor.readers.formats import predictions as examples_format
from fitdoctor.schemas.errors import InputError
from tests.readers.support import request as request_of

ROWS = np.arange(400)
LABEL = np.where(ROWS % 2, "cat", "None")
# 60 of the 200 held-out examples are wrong, all of them in the east.
TABLE = pd.DataFrame(
    {
        "split": np.where(ROWS < 200, "train", "validation"),
        "label": LABEL,
        "prediction": np.where(ROWS >= 340, "dog", LABEL),
        "region": np.where(ROWS % 200 >= 100, "east", "NA"),
        "note": 'He said "no",\nand left.',
        "weight": np.where(ROWS % 7, ROWS % 3 + 0.25, np.nan),
    }
)
CSV = TABLE.to_csv(index=False)


def read(text, **options):
    return request_of(text.encode(), **options)


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.fixture(params=["row by row", "in bulk"])
def either_way(request, monkeypatch):
    if request.param == "in bulk":
        monkeypatch.setattr(examples_format, "_BULK_BYTES", 0)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    "text",
    [
        CSV,
        TABLE.to_csv(),
        TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        TABLE.to_csv(index=False, sep="\t", na_rep="NA"),
        "\ufeffPredictions of Monday\n\n" + CSV + ",,,,,\n\n",
        TABLE[:250].to_csv(index=False) + TABLE[250:].to_csv(index=False),
        CSV + "Total,,,,,400\n",
        CSV.replace("split,label,prediction", "Data Split,Ground Truth,y_pred"),
        CSV.replace(",", ", "),
        CSV.replace(",east", ', "east"'),
        CSV.replace("east", '"east\n"'),
    ],
    ids=[
        "plain",
        "index",
        "semicolons",
        "tabs",
        "title",
        "joined",
        "total",
        "names",
        "spaces",
        "quotes",
        "breaks",
    ],
)
def test_a_table_as_people_save_it(text):
    got = diagnose_log(text)
    assert (got.kind, got.train, got.validation, got.dummy) == ("examples", 1, approx(0.7), 0.5)
    assert [(each.column, each.value, each.rows, each.cause) for each in got.slices] == [
        ("region", "east", 100, "variance")
    ]
    weights = read(text).columns["weight"]
    assert np.array_equal(weights[:400], TABLE.weight, equal_nan=True)


@pytest.mark.parametrize("orient", ["records", "columns", "lines"])
def test_json_gives_the_same(orient):
    text = TABLE.to_json(orient="records", lines=True) if orient == "lines" else TABLE.to_json(orient=orient)
    assert diagnose_log(text.encode()).slices == diagnose_log(CSV).slices


def test_a_workbook_gives_the_same(tmp_path):
    TABLE.to_excel(tmp_path / "predictions.xlsx", index=False)
    assert diagnose_log(tmp_path / "predictions.xlsx").slices == diagnose_log(CSV).slices


def test_a_table_with_no_number_in_it():
    assert diagnose_log(TABLE[["split", "label", "prediction"]].to_csv(index=False)).validation == approx(0.7)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    "columns",
    [
        {"correct": ROWS % 4 > 0},
        {"question": [f"What is {row}?" for row in ROWS], "result": np.where(ROWS % 4, "PASS", "FAIL")},
        {"step": ROWS, "correct": (ROWS % 4 > 0) * 1},
        {"doc_id": ROWS, "acc": (ROWS % 4 > 0) * 1.0},
        {"example_id": ROWS, "error": (ROWS % 4 == 0) * 1},
        {"expected": [f"answer {row}" for row in ROWS], "output": "It is so.", "passed": ROWS % 4 > 0},
    ],
)
def test_passes_are_no_history_that_ends_at_1(columns):
    got = diagnose_log(csv(**columns))
    assert (got.kind, got.metric, got.validation) == ("examples", "accuracy", 0.75)


def test_a_probability_for_each_class():
    got = read(csv(label=["b", "a", "c"], prob_c=[0.1, 0.1, 0.6], prob_a=[0.2, 0.8, 0.2], prob_b=[0.7, 0.1, 0.2]))
    assert (got.classes, got.probability.shape, got.columns) == (["c", "a", "b"], (3, 3), {})


def test_a_column_for_each_version():
    got = diagnose_log(
        csv(question=[f"q{row}" for row in ROWS], correct_v1=ROWS < 300, correct_v2=(ROWS > 19) & (ROWS < 302))
    )
    assert [(run.name, run.broke, run.fixed) for run in got.runs] == [("v1", None, None), ("v2", 20, 2)]


def test_a_model_is_a_version_only_where_each_has_the_same_examples():
    cars = np.where(ROWS < 100, "Golf", "Polo")
    assert read(csv(id=ROWS, model=cars, y_true=ROWS + 0.5, y_pred=ROWS)).version is None
    assert read(csv(id=ROWS % 200, model=np.where(ROWS < 200, "a", "b"), correct=ROWS % 2)).version.names == ["a", "b"]


def test_what_follows_from_the_outcome_makes_no_slice():
    table = csv(y_true=ROWS + 0.5, y_pred=ROWS, abs_error=0.5, residual=0.5, loss=0.25, credit_score=ROWS)
    assert list(read(table).columns) == ["credit_score"]


def test_columns_can_be_named():
    table = csv(price=ROWS + 0.5, guess=ROWS, part=np.where(ROWS < 300, "train", "test"))
    got = diagnose_log(table, label_column="Price", prediction_column="guess", split_column="part", metric="mae")
    assert (got.train, got.validation) == (0.5, 0.5)
    with pytest.raises(InputError, match='no column is named "cost"'):
        read(table, label_column="cost", prediction_column="guess")
    with pytest.raises(InputError, match="label_column with prediction_column"):
        read(table, label_column="price")


@pytest.mark.parametrize(
    ("columns", "kind"),
    [
        ({"epoch": ROWS // 2, "split": np.where(ROWS % 2, "val", "train"), "loss": 1 / (ROWS + 1)}, "history"),
        ({"epoch": ROWS // 2, "split": np.where(ROWS % 2, "val", "train"), "score": ROWS / 400}, "history"),
        ({"epoch": ROWS, "loss": 1 / (ROWS + 1), "val_loss": 2 / (ROWS + 1), "success": True}, "history"),
        ({"id": ROWS, "max_depth": ROWS + 1, "train_score": ROWS / 400, "test_score": ROWS / 500, "ok": 1}, "sweep"),
    ],
)
def test_logs_stay_logs(columns, kind):
    options = {} if "loss" in columns else {"metric": "accuracy"}
    assert read(csv(**columns), **options).kind == kind


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"])
def test_dates_in_any_spelling_make_the_same_range(spelling):
    days = pd.date_range("2024-01-01", periods=400).strftime(spelling)
    (found,) = diagnose_log(csv(day=days, correct=ROWS < 360)).slices
    assert found.value == "2024-12-26 to 2025-02-03"


def test_predictions_without_labels_say_what_is_missing():
    with pytest.raises(InputError, match="needs a label and a prediction"):
        read(csv(prediction=LABEL, weight=ROWS))


@pytest.mark.usefixtures("either_way")
def test_what_the_first_rows_do_not_show_is_still_read():
    rows = [f"q.{row},{row % 2},{row}\n" for row in range(300)]
    got = read("example_id,correct,size\n" + "".join(rows) + "q.0,1,\n,0,NA\n")
    assert got.example_id.codes[-3:].tolist() == [299, 0, -1]
    assert np.isnan(got.columns["size"]).nonzero()[0].tolist() == [300, 301]


@pytest.mark.usefixtures("either_way")
def test_texts_keep_their_points_and_commas_among_decimal_commas():
    got = read("label;prediction;city\n" + "1,5;2,25;St. Paul, MN\n" * 20)
    assert (got.label[0], got.prediction[0], got.columns["city"].names) == (1.5, 2.25, ["St. Paul, MN"])


@pytest.mark.usefixtures("either_way")
def test_a_quote_that_is_never_closed_does_not_swallow_the_rows_below():
    with pytest.raises(InputError, match="a quote that is never closed"):
        read("label,prediction,city\n" + "1,0,Oslo\n" * 500 + '1,1,"Rome\n' + "0,0,Oslo\n" * 20_000)
