"""Every line of scores gives a point or is counted, and so is every later run."""

import time

import pytest

from fitdoctor import InputError
from fitdoctor.schemas.omissions import omissions
from tests.readers.printed.support import logs, notebook, read, stream
from tests.readers.printed.test_styles import AFTER, BEFORE, BY_EPOCH, BY_STEP, EPOCHS, HELD, UNCOUNTED, printed

RUN = printed("Epoch {e}/9 train loss: {t} val loss: {v}") + "\n"
STEPS = printed("step {e}0 loss {t}\nstep {e}0 val loss {v}") + "\n"


def left_out(text):
    return [(each.what, each.number, each.out_of) for each in omissions(logs(text)[-1].repairs)]


@pytest.mark.parametrize("style", ["step {}", "Step {}/2M |", "[{} steps]", "iter={},", "global_step: {}"])
def test_steps_with_a_multiple_or_commas(style):
    steps = ["500", "1k", "1.005k", "1,250", "2K", "10.5k", "999,000", "1M", "1.2M"]
    text = "\n".join(f"{style.format(s)} tokens 3.1M loss 0.3 val loss {v}" for s, v in zip(steps, HELD, strict=True))
    history = read(text).observation
    assert (history.steps, history.validation) == ([500, 1e3, 1005, 1250, 2e3, 10_500, 999e3, 1e6, 1.2e6], HELD)


def test_a_score_with_a_multiple():
    text = RUN.replace("val loss: 1.3", "val loss: 1.3k")
    assert read(text).observation.validation == [1300, *HELD[1:]]


@pytest.mark.parametrize("data", ["a fox ran " * 700, "0.25, " * 400, "0.25, 7, " * 40_000], ids=len)
@pytest.mark.parametrize("style", ["@ seen: #", "seen: # | @", "seen: # | @ | meant: #"])
def test_scores_beside_data(style, data):
    lines = RUN.splitlines()
    lines[5:] = [style.replace("@", line).replace("#", data) for line in lines[5:]]
    history = read("\n".join(lines)).observation
    assert (history.steps, history.validation) == (EPOCHS, HELD)


@pytest.mark.parametrize("junk", ["val ", "loss", "epoch 1 ", "\0 ", "Killed ", "Traceback (most recent call last):\n"])
def test_long_text_takes_linear_time(junk):
    start = time.process_time()
    logs(RUN * 5 + junk * (2**20 // len(junk)))
    assert time.process_time() - start < 5


@pytest.mark.parametrize("place", [0, RUN.index("Epoch 3"), RUN.index("\nEpoch 3"), len(RUN)])
@pytest.mark.parametrize("size", [1, 4096, 2**17])
def test_nul_bytes_between_lines(place, size):
    text = RUN[:place] + "\0" * size + RUN[place:]
    assert (read(text).observation.validation, left_out(text)) == (HELD, [])


def test_nul_bytes_in_place_of_lines():
    text = RUN[: RUN.index("0.75") + 2] + "\0" * 90 + RUN[RUN.index("Epoch 6") :]
    assert (read(text).observation.validation, left_out(text)) == (HELD[:2] + HELD[5:], [("lines", 3, 9)])


@pytest.mark.parametrize("data", [b"\0" * 5000, bytes(range(256)) * 9, RUN.encode("utf-16-le")], ids=len)
def test_other_nul_bytes_are_no_text(data):
    with pytest.raises(InputError, match="not a file that can be read"):
        logs(data)


@pytest.mark.parametrize(("joint", "sign"), [("-", 1), (" - ", 1), ("- ", 1), ("--", -1), (" -", -1), (":-", -1)])
def test_a_dash_is_a_separator_or_a_minus(joint, sign):
    history = read(printed(f"Epoch-{{e}} loss{joint}{{t}} val_loss{joint}{{v}}")).observation
    assert (history.steps, history.validation) == (EPOCHS, [sign * value for value in HELD])


def test_nan_after_a_dash():
    text = printed("Epoch {e} loss-{t} val_loss-{v}") + "\nEpoch 10 loss-nan val_loss-nan"
    assert len(read(text).observation.validation) == 10


@pytest.mark.parametrize("damage", ["val loss: <Tensor object>", "val loss: ????", "val loss: [0.5, 0.6]"])
def test_lines_that_cannot_be_read_are_counted(damage):
    text = RUN.replace("val loss: 0.72", damage).replace("val loss: 1.0", damage)
    assert left_out(text) == [("lines", 2, 9)]


def test_rows_that_cannot_be_read_are_counted():
    text = "| epoch | loss | val_loss |\n|--|--|--|\n" + printed("| {e} | {t} | {v} |")
    assert (left_out(text), left_out(text.replace(" | 0.72 |", "Warning: it is slow"))) == ([], [("lines", 1, 9)])


@pytest.mark.parametrize("blank", ["None", "N/A", "-", "- | lr: 0.1", ""])
def test_an_epoch_without_validation_is_not_lost(blank):
    assert left_out(RUN.replace("0.72\n", blank + "\n").replace("0.85\n", blank + "\n")) == []


@pytest.mark.parametrize("style", BY_EPOCH + BY_STEP + UNCOUNTED)
def test_nothing_is_missed_in_a_whole_log(style):
    assert left_out(BEFORE + printed(style) + AFTER) == []


@pytest.mark.parametrize(
    "text",
    [
        RUN + "Epoch 1/9 train loss: 1.3\nEpoch 2/9 train loss: 0.9\n",
        RUN + "epoch 1 batch 10 loss 2.2\n",
        printed("Epoch {e}/9\n5/5 - loss: {t} - val_loss: {v}") + "\nEpoch 1/9\n",
        STEPS + "step 10 loss 1.4\n",
        RUN + "| Step | Training Loss |\n|--|--|\n| 10 | 0.9 |\n| 20 | 0.8 |\n",
        notebook(("fit()", stream(RUN)), ("fit()", stream(printed("Epoch {e} loss {t}")))),
    ],
)
def test_a_later_run_without_validation(text):
    assert left_out(text) == [("runs", 1, 2)]


@pytest.mark.parametrize(
    "text",
    [
        RUN + "Epoch 10/12 train loss: 0.1\n",
        RUN + "Epoch 1 test loss: 0.9\n",
        RUN + "Predicting\nstep 1/2\nstep 2/2\n",
        notebook(("fit()", stream(RUN)), ("out", stream("TrainOutput(metrics={'train_loss': 0.4, 'epoch': 1.0})"))),
        RUN + "Best epoch: 1\n",
        STEPS + "Testing\nstep 1 loss 0.8\nstep 2 loss 0.9\n",
        STEPS + "step 1/2\nstep 2/2\n",
        printed("Epoch {e} loss {t}") + "\n" + RUN,
        notebook(("fit()", stream(RUN)), ("evaluate()", stream("7/7 - 0s - accuracy: 0.6 - loss: 0.81\n"))),
    ],
)
def test_a_trailer_is_no_run(text):
    assert left_out(text) == []
