import gzip
import io
import random
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from fitdoctor import InputError, diagnose_log
from fitdoctor.readers.dataset import open_table, table_bytes
from fitdoctor.readers.zips import pack
from tests.readers.support import read, request

TRAIN, HELD = [0.9, 0.6, 0.4, 0.3], [0.95, 0.7, 0.6, 0.65]
FLAT = pa.table({"epoch": [1, 2, 3, 4], "loss": TRAIN, "val_loss": pa.array(HELD, pa.float32())})
NESTED = pa.table({"train": [{"loss": loss} for loss in TRAIN], "val": [{"loss": loss} for loss in HELD]})
LEVELS = pd.DataFrame({("epoch", ""): [1, 2, 3, 4], ("loss", "train"): TRAIN, ("loss", "val"): HELD})


def parquet(table, **options):
    pq.write_table(pa.table(table), file := io.BytesIO(), **options)
    return file.getvalue()


class Lazy:
    """Known as Polars' LazyFrame is."""

    collect_async = None

    def collect(self):
        return NESTED


LOGS = {
    "flat": parquet(FLAT, row_group_size=3),
    "structs": parquet(NESTED, compression="zstd"),
    "levels": LEVELS.to_parquet(),
    "gzip": gzip.compress(parquet(FLAT)),
    "Arrow table": NESTED,
    "Arrow batch": NESTED.to_batches()[0],
    "Arrow stream": NESTED.to_reader(),
    "Arrow data set": ds.dataset(NESTED),
    "open file": pq.ParquetFile(io.BytesIO(parquet(NESTED))),
    "lazy frame": Lazy(),
    "pandas' levels": LEVELS,
}


@pytest.mark.parametrize("name", LOGS)
def test_a_history(name):
    history = request(LOGS[name])
    assert (history.train, history.validation) == (TRAIN, HELD)


def test_in_a_folder_beside_a_data_set(tmp_path):
    (tmp_path / "history.parquet").write_bytes(LOGS["flat"])
    (tmp_path / "rows.parquet").write_bytes(parquet({"height": [1, 2], "town": ["a", "b"]}))
    assert request(tmp_path).validation == HELD


def test_an_index_that_pandas_keeps_as_metadata():
    frame = pd.DataFrame({"loss": TRAIN, "val_loss": HELD}, pd.RangeIndex(10, 50, 10, name="step"))
    assert request(frame.to_parquet()).steps == [10, 20, 30, 40]


def test_null_is_not_logged_and_nan_is_a_failure():
    assert diagnose_log(parquet({"loss": TRAIN, "val_loss": [0.9, None, 0.6, 0.5]})).verdict != "diverged"
    assert diagnose_log(parquet({"loss": TRAIN, "val_loss": [0.9, 0.7, 0.6, float("nan")]})).verdict == "diverged"


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False, "column_encoding": {"topic": "DELTA_BYTE_ARRAY"}}])
def test_examples_are_read_as_from_csv(options):
    frame = pd.DataFrame({"correct": [n % 4 > 0 for n in range(80)], "topic": ["a", "b", None, "c"] * 20})
    frame["kind"] = pd.Categorical([1, 2] * 40)
    frame["day"] = pd.date_range("2030-01-01", periods=80, tz="UTC")
    file = parquet(pa.table(frame.assign(image=b"\xff", embedding=[[0.5] * 20] * 80)), **options)
    assert diagnose_log(file).summary == diagnose_log(frame.to_csv(index=False)).summary
    assert 'Skipped the lists or bytes in "image", "embedding".' in read(file).source.repairs


def test_constraints_that_are_kept_as_lists():
    trials = {"number": [0, 1, 2], "value_loss": [3, 2, 1], "params_k": [1, 2, 3]}
    trials["system_attrs_constraints"] = [[-1.0, 0.0], None, [-1.0, 2.0]]
    assert request(parquet(trials)).validation == request(pa.table(trials)).validation == [3, 2]


@pytest.mark.parametrize("table", [NESTED, parquet(NESTED)], ids=["Arrow", "Parquet"])
def test_a_data_set(table):
    assert open_table(table_bytes(table), "val/loss").columns["val/loss"].numbers.tolist() == HELD


def test_a_small_file_that_unpacks_hugely_is_refused():
    def zeros(count):
        return parquet({f"loss{n}": pa.repeat(pa.scalar(0, pa.int8()), 10**6) for n in range(count)})

    text = pa.DictionaryArray.from_arrays([0] * 200, ["x" * 2**20])
    prefixes = {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}, "compression": "zstd"}
    for file in (
        zeros(17),
        pack({"a.parquet": zeros(9), "b.parquet": zeros(9)}),
        parquet({"note": text}, store_schema=False),
        parquet({"note": text.cast(pa.string())}, data_page_size=2**30, **prefixes),
    ):
        assert len(file) < 2**20
        with pytest.raises(InputError, match="limit"):
            diagnose_log(file)


def test_a_file_that_is_cut_short_empty_or_damaged():
    with pytest.raises(InputError, match="cut short"):
        diagnose_log(LOGS["flat"][:-20])
    with pytest.raises(InputError, match="no rows"):
        diagnose_log(parquet(FLAT[:0]))
    assert request(b"PAR1,loss,val_loss\n1,0.5,0.6\n2,0.4,0.5\n").validation == [0.6, 0.5]
    chance = random.Random(0)
    for _ in range(300):
        damaged = bytearray(LOGS[chance.choice(["flat", "structs", "levels"])])
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        with suppress(InputError):
            diagnose_log(damaged)
