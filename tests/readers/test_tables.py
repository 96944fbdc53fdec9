"""Tables as people and programs really save them."""

import gzip
import io
import json
import math
import zipfile

import openpyxl
import pytest

from fitdoctor import InputError, diagnose_log
from fitdoctor.readers import export_path
from fitdoctor.readers.table import MAX_UNPACKED_BYTES
from fitdoctor.schemas.limits import MAX_HISTORY_POINTS
from tests.readers.support import read

ROWS = [(1, 0.9, 1.1), (2, 0.5, 0.75), (3, 0.25, 0.8)]
BODY = "".join("{},{},{}\n".format(*row) for row in ROWS)
CLEAN = "epoch,loss,val_loss\n" + BODY


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SAVED = {
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "powershell": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "titles and empty rows": "Run 7, second try\n,,\n\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
    "typed": "Epoch, Training Loss, VALIDATION LOSS\n" + BODY.replace(",", ", "),
    "terse": "epoch,loss_tr,loss_va\n" + BODY,
    "repeated header": CLEAN.replace("\n3,", "\nepoch,loss,val_loss\n3,"),
    "summary row": CLEAN + "mean,0.55,0.88\n",
    "stray line": CLEAN + "2.42\n",
    "sparse": "epoch,train_loss,val_loss\n" + "".join(f"{e},{t},\n{e},,{v}\n" for e, t, v in ROWS),
    "long": "epoch,split,loss\n" + "".join(f"{e},train,{t}\n{e},val,{v}\n" for e, t, v in ROWS),
    "tensors": "epoch,loss,val_loss\n" + "".join(f"{e},tensor({t}),tensor({v})\n" for e, t, v in ROWS),
    "json lines": "".join(
        json.dumps({"epoch": e, "train": {"loss": t}, "val": {"loss": v}}) + "\n" for e, t, v in ROWS
    ),
    "workbook": workbook(["My run"], [], ["Epoch", "Train loss", "Val loss"], *ROWS),
    "request": json.dumps(
        {"metric": "loss", "steps": [1, 2, 3], "train": [0.9, 0.5, 0.25], "validation": [1.1, 0.75, 0.8]}
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_same_series_however_they_are_saved(form):
    history = read(SAVED[form]).observation
    assert (history.metric, list(zip(history.steps, history.train, history.validation, strict=True))) == ("loss", ROWS)


def test_each_repair_is_told():
    assert read("A title\n" + SAVED["semicolons"] + "4;0,2;#na#\n").source.repairs == [
        "Skipped 1 row above the header.",
        "Read commas as decimal marks.",
        'Skipped 1 cell of text in "val_loss", such as "#na#".',
    ]


@pytest.mark.parametrize(
    ("first", "kind"),
    [("Training size", "learning-curve"), ("max_depth", "sweep"), ("step", "history"), ("fold", "metrics")],
)
def test_the_first_column_tells_what_rows_are(first, kind):
    assert read(f"{first},train_mse,val_mse\n{BODY}").observation.kind == kind


def test_a_run_that_ends_in_blanks_has_diverged():
    assert diagnose_log((CLEAN + "4,,\n5,,\n").encode()).verdict == "diverged"
    assert math.isnan(read(CLEAN + "4,nan,nan\n").observation.validation[-1])


def test_different_quantities_give_no_gap():
    got = diagnose_log(b"epoch,train_loss,val_accuracy\n1,2,0.5\n2,1,0.6\n")
    assert (got.metric, got.gap, got.warnings[0].code) == ("accuracy", None, "not_comparable")


def test_named_columns_win():
    history = read("a,b,c\n" + BODY, x_column="a", train_column="B", validation_column="c", metric="mse").observation
    assert (history.kind, history.validation) == ("sweep", [1.1, 0.75, 0.8])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        ("epoch,loss,val_a,val_b\n1,2,3,4\n2,1,2,3\n", '"val_a", "val_b". Name one'),
        ("epoch,train,val\n" + BODY, "metric"),
        ("epoch,loss,val_loss\n" + BODY.replace(".", ","), "semicolons"),
        ("epoch\tloss\tval_loss\n1\t1,234\t1,456\n", "decimals or thousands"),
        (b"\x80\x04\x95", "pickle"),
        ('{"loss": [1, 2', "not valid JSON"),
        ('```json\n{"loss": [1], "val_loss": [2]}\n```', "code fence"),
        ("[" * 100_000, "not valid JSON"),
        (workbook(*ROWS)[:-30], "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    packed = io.BytesIO(workbook(*ROWS))
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", bytes(MAX_UNPACKED_BYTES))
    with pytest.raises(InputError, match="unpacks to"):
        read(packed.getvalue())


def test_a_folder_gives_up_only_its_logs_and_two_runs_are_refused(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/results.csv").write_text(CLEAN)
    (tmp_path / "patients.csv").write_text("name,age\nsecret,50\n")
    assert b"secret" not in export_path(tmp_path)
    assert read(export_path(tmp_path)).observation.train == [0.9, 0.5, 0.25]
    (tmp_path / "b").mkdir()
    (tmp_path / "b/results.csv").write_text(CLEAN)
    with pytest.raises(InputError, match="several logs"):
        read(export_path(tmp_path))


def long_table(rows, separator=",", ending="\n"):
    """Past the size from which numpy reads it, with blanks in every place and a failed point."""
    lines = [["step", "loss", "lr", "val_loss"]]
    lines += [[step, 1 / step, "", 2 / step] if step % 2 else ["", "", 0.1, ""] for step in range(1, rows)]
    lines[-1][-1] = "nan"
    return "".join(separator.join(map(str, line)) + ending for line in lines)


@pytest.mark.parametrize(("separator", "ending"), [(",", "\n"), ("\t", "\r\n")])
def test_a_large_table_reads_as_a_small_one_does(separator, ending):
    text = long_table(8000, separator, ending)
    fast, careful = (read(start + text).observation for start in ("", "A title" + ending))
    assert fast.model_dump_json() == careful.model_dump_json()
    assert (len(fast.steps), fast.validation[1], fast.learning_rate) == (4000, 2 / 3, 0.1)
    assert math.isnan(fast.validation[-1])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", ["1,2", ",", "1"])
def test_a_large_table_without_blanks_however_it_ends(ending, last):
    text = ending.join(["step,loss,val_loss", *(f"{n},{1 / n},{2 / n}" for n in range(1, 4000)), f"4000,{last}"])
    fast, careful = (read((start + text).encode()).observation for start in ("", "A title" + ending))
    assert (fast.model_dump_json(), fast.validation[2]) == (careful.model_dump_json(), 2 / 3)


def test_a_large_table_with_text_further_down_is_still_read():
    assert read(long_table(8000) + "Total,1,,2\n").observation.steps[-1] == 7999


@pytest.mark.parametrize(("header", "line"), [(b"loss,val_loss\n", b"1,2\n"), (b"", b'{"val_loss":2}\n')])
def test_too_many_evaluations_are_refused_before_they_are_read(header, line):
    # Reading on would stumble over the last line.
    with pytest.raises(InputError, match="has 2,000,001 validation scores"):
        read(header + line * MAX_HISTORY_POINTS + b'1,"2,3,4')


@pytest.mark.slow
def test_gzip_is_refused_past_the_limit_and_within_itself():
    with pytest.raises(InputError, match="unpacks to"):
        read(gzip.compress(bytes(MAX_UNPACKED_BYTES + 1), compresslevel=1))
    with pytest.raises(InputError, match="another archive"):
        read(gzip.compress(SAVED["gzip"]))
    with pytest.raises(InputError, match="cut short"):
        read(SAVED["gzip"][:-12])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("epoch,loss,val_loss\n1,2,\n2,1,\n", '"val_loss" has no values'),
        ("epoch,loss,val_loss\n1,2,0\n2,1,0\n", '"val_loss" is 0 at every point'),
        ("epoch,loss,val_loss\n1,2,good\n2,1,bad\n", 'text such as "good"'),
        ("age,income\n1,2\n3,4\n", "No column is named as a training or a validation score"),
        ("size,val_mse\n10,2\n20,1\n", "learning curve needs training scores"),
    ],
)
def test_a_refusal_is_true_of_the_file(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_labels_and_digits_as_people_type_them():
    typed = SAVED["long"].replace("2,val", "2,Val").replace("0.9", "\uff10\uff0e\uff19")
    assert read(typed).observation == read(SAVED["long"]).observation
