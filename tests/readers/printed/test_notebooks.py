import json

import pandas as pd
import pytest

from fitdoctor import InputError
from tests.readers.printed.support import notebook, read, stream
from tests.readers.printed.test_styles import ACCURACY, BY_EPOCH, HELD, TRAIN, printed

LOG = printed(BY_EPOCH[0]) + "\n"
FRAME = pd.DataFrame({"loss": TRAIN, "val_loss": HELD})


def shown(frame):
    data = {"text/html": [frame._repr_html_()], "text/plain": [repr(frame)]}
    return {"output_type": "execute_result", "data": data, "metadata": {}}


def test_runs_are_named_by_their_cells():
    cells = notebook(("import x",), ("fit()", stream(printed(BY_EPOCH[1], held=ACCURACY))), ("fit()", stream(LOG)))
    reading = read(cells)
    assert (reading.source.format, [run.name for run in reading.source.runs]) == ("notebook", ["cell 2", "cell 3"])
    assert (reading.observation.validation, read(cells, run="cell 2").observation.validation) == (HELD, ACCURACY)


def test_a_line_may_be_split_over_outputs_and_the_other_stream_may_cut_in():
    cut = LOG.index("0.75") + 3
    outputs = stream(LOG[:cut]), stream(LOG[cut:]), stream("100%|##| 2/2 [00:01<00:00]", "stderr"), stream("Done\n")
    assert read(notebook(("fit()", *outputs))).observation.validation == HELD


@pytest.mark.parametrize("separator", [", ", ",\n  "])
def test_a_printed_history(separator):
    text = str({"loss": TRAIN, "val_loss": HELD}).replace(", ", separator).replace("0.9", "np.float32(0.9)", 1)
    result = {"output_type": "execute_result", "data": {"text/plain": [text]}}
    for log in (text, notebook(("history.history", result))):
        assert (read(log).observation.train, read(log).observation.validation) == (TRAIN, HELD)


def test_a_dataframe():
    assert read(notebook(("history", shown(FRAME)))).observation.validation == HELD


@pytest.mark.parametrize(
    ("source", "frame"),
    [("history", FRAME), ("history[:3]", FRAME[:3]), ("history.tail()", FRAME.tail()), ("summary", FRAME.describe())],
)
def test_a_run_that_is_shown_again_is_no_further_run(source, frame):
    reading = read(
        notebook(("fit()", stream(LOG)), (source, shown(frame)), ("test()", stream("Epoch 9 test acc: 0.8")))
    )
    assert (reading.observation.validation, reading.source.runs) == (HELD, [])


def test_a_table_of_a_search():
    search = pd.DataFrame({"param_C": [0.1, 1, 10], "mean_test_score": [0.7, 0.8, 0.75], "rank_test_score": [3, 1, 2]})
    assert read(notebook(("results", shown(search)))).observation.values == [0.1, 1, 10]


def test_a_notebook_that_is_cut_short():
    with pytest.raises(InputError, match="cut short"):
        read(notebook(("fit()", stream(LOG)))[:-100])


def test_version_3():
    cell = {"cell_type": "code", "input": "fit()", "outputs": [{"output_type": "stream", "text": LOG}]}
    assert read(json.dumps({"nbformat": 3, "worksheets": [{"cells": [cell]}]})).observation.validation == HELD


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([(f"print('''{LOG}''')",)], "without its outputs"),
        ([("plot()", {"output_type": "display_data", "data": {"image/png": "AAAA"}})], "Plots are not read"),
        ([("history.head()", shown(FRAME.head()))], "No output"),
        ([("history", shown(pd.concat([FRAME] * 20, ignore_index=True)))], "to_csv"),
    ],
)
def test_a_refusal_is_true_of_the_notebook(cells, cause):
    with pytest.raises(InputError, match=cause):
        read(notebook(*cells))
