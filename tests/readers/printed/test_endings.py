"""How a printed run ended: in an error, or with a restored checkpoint."""

import pytest

from tests.readers.printed.support import OUTPUTS, json_lines, logs, notebook, read, stream
from tests.readers.printed.test_styles import HELD, bar, printed

RUN = printed("Epoch {e}/9 train loss: {t} val loss: {v}") + "\n"
HALF, REST = RUN[: RUN.index("Epoch 5")], RUN[RUN.index("Epoch 5") :]
ERROR = "ValueError: bad batch"
TRACEBACK = (
    f'Traceback (most recent call last):\n  File "fit.py", line 8, in <module>\n    loss = 0.5 * f(x)\n{ERROR}\n'
)


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


def crashes(text):
    return [(event.note, event.row) for log in logs(text) for event in log.events if event.kind == "crashed"]


def raised(call):
    return {"output_type": "error", "ename": "ValueError", "evalue": "bad batch", "traceback": [f"----> 1 {call}"]}


TRACEBACKS = [
    TRACEBACK,
    prefixed("[rank0]: ", TRACEBACK) + prefixed("[rank1]: ", TRACEBACK),
    prefixed("2026-03-01T10:00:17Z ", TRACEBACK),
    f"╭─── Traceback (most recent call last) ───╮\n│ fit.py:8 in <module> │\n│ loss = 0.5 │\n╰───╯\n{ERROR}\n",
    TRACEBACK + TRACEBACK.replace(ERROR, "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: "),
    TRACEBACK.replace(ERROR, "KeyError: 1") + "\nDuring handling of the above exception, another:\n\n" + TRACEBACK,
    TRACEBACK + "wandb: Run summary:\nwandb: epoch 4\nwandb: val_loss 0.7\n",
    TRACEBACK + "Exception ignored in: <function f>\n" + TRACEBACK.replace(ERROR, "OSError: closed"),
    TRACEBACK + "Training finished at 10:00\n",
    bar("Epoch 5", 2, ", loss=0.4") + "\n" + TRACEBACK + bar("Epoch 5", 3, ", loss=0.39"),
]
LAST_WORDS = [
    "Killed",
    "job.sh: line 4: 812 Killed                  python fit.py",
    "Segmentation fault (core dumped)",
    "KeyboardInterrupt",
    "RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB",
    "[E ProcessGroupNCCL.cpp:474] [Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=3)",
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-03-01T10:00:17 DUE TO TIME LIMIT ***",
    "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.",
]


@pytest.mark.parametrize(
    ("ending", "note"), [*((each, ERROR) for each in TRACEBACKS), *zip(*[LAST_WORDS] * 2, strict=True)]
)
def test_an_error_is_a_crash_unless_the_run_goes_on(ending, note):
    assert crashes(HALF + ending) == [(note, None)]
    assert crashes(f"{HALF}{ending}\n{REST}") == []


@pytest.mark.parametrize("start", ["", "Loading data\n", "Epoch 1 batch 1 loss 2.3\n", "val_split: 0.2\n"])
@pytest.mark.parametrize("ending", [TRACEBACK, "Killed\n"])
def test_a_crash_before_any_validation(start, ending):
    assert len(crashes(start + ending)) == 1


def test_a_long_error_is_cut():
    assert len(crashes(HALF + TRACEBACK.replace("bad", "bad" * 900))[0][0]) == 200


@pytest.mark.parametrize(
    "ending",
    [
        "Exception ignored in: <function _MultiProcessingDataLoaderIter.__del__>\n" + TRACEBACK,
        "--- Logging error ---\n" + TRACEBACK + "\nDuring handling of the above exception, another:\n\n" + TRACEBACK,
        "Exception ignored in atexit callback: <function f>\n" + TRACEBACK.replace(ERROR, "KeyboardInterrupt"),
        TRACEBACK.replace("<module>", "_run_finalizers"),
        TRACEBACK + "Training complete.\n",
        TRACEBACK + "Test accuracy: 0.81\n",
        "If you see CUDA out of memory or a Segmentation fault, lower the batch size.\nKilled 3 idle workers\n",
    ],
)
def test_noise_after_a_run_is_no_crash(ending):
    assert crashes(RUN + ending) == []


def test_a_crash_belongs_to_its_own_run():
    assert crashes(HALF + TRACEBACK + RUN) == [(ERROR, 3)]
    assert crashes(HALF + TRACEBACK + RUN[RUN.index("Epoch 3") :]) == []
    text = RUN + "Epoch 1/9 train loss: 1.3\n" + TRACEBACK
    assert crashes(text) == []
    assert ERROR in logs(text)[0].repairs[-1].why


@pytest.mark.parametrize(
    "rows",
    [
        json_lines({"epoch": e, "loss": 0.3, "val_loss": v} for e, v in enumerate(HELD)),
        "epoch,loss,val_loss\n" + printed("{e},{t},{v}") + "\n",
        "epoch  train_loss  valid_loss\n" + printed("{e}  {t}  {v}") + "\n",
        "| epoch | loss | val_loss |\n|--|--|--|\n" + printed("| {e} | {t} | {v} |") + "\n",
    ],
)
def test_a_crash_below_rows(rows):
    assert (crashes(rows + TRACEBACK), read(rows + TRACEBACK).observation.validation) == ([(ERROR, None)], HELD)
    *earlier, last = rows.splitlines(keepends=True)
    assert crashes("".join([*earlier, TRACEBACK, last])) == []


def test_a_failed_trial_ends_no_study():
    *earlier, last = (OUTPUTS / "optuna-studies.txt").read_text().strip().splitlines(keepends=True)
    assert crashes("".join([*earlier, TRACEBACK, last])) == []


def test_errors_in_a_notebook():
    assert crashes(notebook(("fit()", stream(HALF), raised("fit()")))) == [(ERROR, None)]
    assert crashes(notebook(("fit()", raised("fit()")))) == [(ERROR, None)]
    plotted = notebook(("fit()", stream(RUN)), ("plot()", raised("plot()")))
    assert (crashes(plotted), logs(plotted)[0].repairs) == ([], [])
    assert logs(notebook(("fit()", stream(RUN)), ("fit()", raised("fit()"))))[0].repairs[0].what == "runs"


KERAS = printed("Epoch {e}/9\n5/5 - accuracy: 0.9 - loss: {t:.4f} - val_accuracy: {a:.4f} - val_loss: {v:.2f}12") + "\n"
LIGHTNING = printed(bar("Epoch {e}", 10, ", train_loss={t}, val_loss={v}1")) + "\n"
CARD = "It achieves the following results on the evaluation set:\n- Loss: {}\n- Accuracy: {}\n\n## Results\n\n"
TABLE = "| Training Loss | Epoch | Step | Validation Loss | Accuracy |\n|:-:|:-:|:-:|:-:|:-:|\n"
TABLE += printed("| {t} | {e}.0 | {s} | {v:.4f} | {a:.4f} |")
FASTAI = "epoch  train_loss  valid_loss  time\n" + printed("{z}  {t}  {v}  00:01") + "\n"


def validated(score, title="Validate"):
    return f"┃ {title} metric ┃ DataLoader 0 ┃\n┡━━━╇━━━┩\n│  val_loss  │  {score}  │\n└───┴───┘\n"


@pytest.mark.parametrize(
    ("text", "step"),
    [
        (KERAS + "2/2 - 0s - accuracy: 0.7400 - loss: 0.7012\n", 4),
        (KERAS + "Test loss: 0.70123456\n", 4),
        (KERAS + "val_loss: 0.701\n", 4),
        (notebook(("fit()", stream(KERAS)), ("evaluate()", stream("2/2 - accuracy: 0.7400 - loss: 0.7012\n"))), 4),
        (KERAS + "2/2 - 0s - accuracy: 0.7400 - loss: 0.7013\n", None),
        (KERAS + "2/2 - 0s - accuracy: 0.6100 - loss: 0.7012\n", None),
        (KERAS + "2/2 - 0s - loss: 0.9012\n", None),
        (KERAS + "Epoch 10/12\n2/5 - loss: 0.7012\n", None),
        (LIGHTNING + validated(0.7104321), 4),
        (LIGHTNING + validated(0.7404321), None),
        (LIGHTNING + validated(0.7104321, "Test"), None),
        (CARD.format("0.7000", "0.7400") + TABLE, 4),
        (CARD.format("1.0000", "0.7050") + TABLE, None),
        (CARD.format("0.6543", "0.7400") + TABLE, None),
        (FASTAI + "".join(f"Better model found at epoch {e} with valid_loss value: {HELD[e]}.\n" for e in range(4)), 3),
        (FASTAI, None),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_restored_checkpoint(text, step):
    assert read(text).observation.kept_step == step


def test_what_fastai_printed_shows_its_kept_epoch():
    history = read((OUTPUTS / "fastai.txt").read_bytes()).observation
    assert history.kept_step == history.steps[history.validation.index(min(history.validation))]
