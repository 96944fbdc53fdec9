"""One run, printed in many ways, must always give the same series."""

# A style is easier to read on one line.
# ruff: noqa: E501

import math

import pytest
from pytest import approx

from fitdoctor.schemas.errors import InputError
from tests.readers.printed.support import read

TRAIN = [1.2, 0.8, 0.6, 0.45, 0.35, 0.27, 0.2, 0.15, 0.11]
HELD = [1.3, 0.9, 0.75, 0.7, 0.72, 0.78, 0.85, 0.93, 1.0]
ACCURACY = [0.51, 0.62, 0.7, 0.74, 0.73, 0.735, 0.72, 0.71, 0.705]
EPOCHS = list(range(1, 10))
BEFORE = "Using device cuda:0\nNamespace(epochs=9, lr=0.001, val_split=0.2)\ntrain: 45000, val: 5000\n"
AFTER = "\nTraining complete in 1m 53s\nBest val loss: 0.7 at epoch 4\n"


def printed(style, train=TRAIN, held=HELD):
    """e is the epoch, s the step, t and v the losses, a and p the accuracy, and lo and hi two batches' losses."""
    rows = enumerate(zip(train, held, ACCURACY, strict=False), 1)
    return "\n".join(
        style.format(
            e=e,
            z=e - 1,
            s=500 * e,
            t=t,
            v=v,
            a=a,
            p=100 * a,
            n=round(1000 * a),
            lo=t - 0.05,
            hi=t + 0.05,
            vlo=v - 0.1,
            vhi=v + 0.1,
        )
        for e, (t, v, a) in rows
    )


def bar(title, done, fields):
    return f"{title}: {10 * done:3}%|{'█' * done:10}| {done}/10 [00:0{done // 2}<00:01,  5.31it/s{fields}]"


BY_EPOCH = [
    # On one line.
    "Epoch {e}/9 | train loss: {t} | val loss: {v} | 12.5s",
    "epoch={e} lr=1e-3 train_loss={t} val_loss={v}",
    "Epoch [{e:02}/09], Train Loss: {t:.4f}, Train Acc: 81.00%, Valid Loss: {v:.4f}, Valid Acc: {p:.2f}%",
    "| Epoch: {e:02} | Train Loss: {t} | Val. Loss: {v} | Val. PPL:   2.975 |",
    "Epoch: {e:04} loss_train: {t} acc_train: 0.9286 loss_val: {v} acc_val: {a} time: 0.0093s",
    "Epoch {e}: trainLoss={t:.3e} valLoss={v:.3e}",
    "E{e} is over. EPOCH {e} TRAIN LOSS {t} VAL LOSS {v}",
    "Epoch{e} train-loss:{t} valid-loss:{v}",
    "epoch_{e}\ttrain/loss\t{t}\tval/loss\t{v}",
    "Ep {e} (Step {s:06}): Train loss {t}, Val loss {v}",
    "Epoch {e} - loss: train {t}, validation {v}",
    "Epoch {e} - train/val loss: {t}/{v}",
    "Epoch {e}: train loss/acc {t}/0.9, val loss/acc {v}/{a}",
    "Epoch {e}: loss (train) = {t}; loss (val) = {v}",
    "Epoch {e}: {t} train loss, {v} val loss",
    "Epoch {e} || Train: loss={t} acc=0.9 || Val: loss={v} acc={a} (best=0.74)",
    "Epoch {e} Loss: {t} Val Loss: {v} Best Val Loss: 0.7 (epoch 4)",
    "[{e}/9] train_loss: {t} val_loss: {v}",
    "{e}/9 epochs: training loss {t}, validation loss {v}",
    "Finished {e} epochs with a training loss of {t} and a validation loss of {v}.",
    "After epoch {e}, the loss on the training set is {t} and the loss on the dev set is {v}",
    "Epoch: {e}/9..  Training Loss: {t}..  Test Loss: {v}..  Test Accuracy: {a}",
    "Epoch #{e} ==> train loss --> {t} | val loss --> {v}",
    "epoch {e}, train loss tensor({t}, grad_fn=<NllLossBackward0>), val loss tensor({v}, device='cuda:0')",
    "epoch {e} train_loss [{t}] val_loss [{v}]",
    "🚀 Epoch {e} │ 📉 train loss: {t} ± 0.02 │ ✅ val loss: {v} ± 0.03",
    "**Epoch {e}** - **Train Loss:** {t} - **Val Loss:** {v}<br>",
    "Epoch：{e}，train loss：{t}，val loss：{v}",  # noqa: RUF001
    "{{'epoch': {e}, 'train_loss': {t}, 'val_loss': {v}}}",
    "{{'train': {{'loss': np.float32({t})}}, 'val': {{'loss': np.float64({v}), 'f1': {a}}}, 'epoch': {e}}}",
    'INFO:root:metrics {{"epoch": {e}, "loss": {t}, "val_loss": {v}}}',
    "Epoch {e}, 训练损失: {t}, 验证集损失: {v}, 最佳损失: 0.7",
    "Training Results - Epoch: {e}  Avg loss: {t}\nValidation Results - Epoch: {e}  Avg accuracy: {a} Avg loss: {v}",
    "epochs: {e} train_loss: {t}  --> test_loss: {v}  73.6s",
    # Behind what loggers and schedulers put in front.
    "2026-03-01 10:0{e}:17,204 - INFO - [Epoch {e}] Training Loss = {t}, Validation Loss = {v}",
    "03/01/2026 10:0{e}:17 - INFO - __main__ -   epoch {e}: train loss {t} eval loss {v}",
    "I0301 10:0{e}:17.204123 140234 test.py:88] epoch {e} loss {t} val_loss {v}",
    "[2026-03-01T10:0{e}:17Z][eval.py][line:31][INFO] Epoch:[{e}/9]\t loss={t}\t val_loss={v}",
    "Mon Mar  1 10:0{e}:17 2026 [rank0] (Worker pid=4312) Epoch {e} loss {t} val_loss {v}",
    "{s}.4s\t{s}\tEpoch {e} loss {t} val_loss {v}",
    "runs/best/train.log:Epoch {e} loss {t} val_loss {v}",
    "\x1b[1;32mEpoch {e}\x1b[0m \x1b[38;5;208mloss\x1b[0m: {t} val_loss: \x1b[1m{v}\x1b[0m\x1b[K",
    "[32mEpoch {e}[0m loss: [1m{t}[0m val_loss: [1m{v}[0m",
    # On several lines.
    "Epoch [{e}/9]\n\tTrain -> loss {t}\n\tValid -> loss {v}\nSaved checkpoint_{e}.pt",
    "Epoch {e}/9\n----------\ntrain Loss: {t} Acc: 0.9\nval Loss: {v} Acc: {a}\n",
    "Epoch: {e:02} | Time: 0m 11s\n\tTrain Loss: {t} | Train Acc: 52.17%\n\t Val. Loss: {v} |  Val. Acc: {p:.1f}%",
    "======== Epoch {e} / 9 ========\nTraining...\n  Average training loss: {t}\n  Training took: 0:00:51\n\n"
    "Running Validation...\n  Accuracy: {a}\n  Validation Loss: {v}\n  Validation took: 0:00:02",
    "Epoch {e}\nTraining:\n  loss: {t}\n  accuracy: 0.9\nValidation:\n  loss: {v}\n  accuracy: {a}",
    "Epoch {e} validation loss: {v}\nEpoch {e} training loss: {t}",
    "train loss: {t}\nval loss: {v}\nEpoch {e} done",
    "    epoch          : {e}\n    loss           : {t}\n    val_loss       : {v}\n    val_accuracy   : {a}",
    "Epoch {e}\ntrain loss: {t}\nval loss: {v}\nValidation loss decreased (9.9 --> {v}).  Saving model ...",
    "Epoch {e}\ntrain loss: {t}\nval loss: {v}\nEMA val loss: 0.{e}\nEpoch {z}, global step {s}: saving checkpoint",
    "Epoch {e} train loss {t} val loss {v}\nINFO:train:Epoch {e} train loss {t} val loss {v}",
    "Epoch {e} train loss {t}\n[rank 0] val loss {vlo:.3f}\n[rank 1] val loss {vhi:.3f}",
    "phase=train epoch={e} loss={t}\nphase=val epoch={e} loss={v}",
    "Epoch {e}: loss={t}\n***** Eval results *****\n  acc = {a}\n  loss = {v}",
    # With the batches between.
    "EPOCH {e}:\n  batch 1000 loss: 9.1\n  batch 2000 loss: 9.2\nLOSS train {t} valid {v}",
    "[{e},  2000] loss: {hi:.3f}\n[{e},  4000] loss: {lo:.3f}\nEpoch {e} validation loss: {v}",
    "Epoch {e} batch 1/2 loss 9.1\nEpoch {e} batch 2/2 loss 9.2\nEpoch {e} train loss {t} val loss {v}",
    "Epoch {e} batch 1/2 loss 9.1\nEpoch {e} batch 2/2 loss 9.2\nEpoch {e} mean loss {t}\nval loss {v}",
    "Train Epoch: {e} [0/60000 (0%)]\tLoss: {hi:.3f}\nTrain Epoch: {e} [640/60000 (1%)]\tLoss: {lo:.3f}\n\n"
    "Test set: Average loss: {v}, Accuracy: {n}/1000 ({p:.0f}%)\n",
    "Epoch {e}\n-----\nloss: {hi:.3f}  [   64/60000]\nloss: {lo:.3f}  [ 6464/60000]\n"
    "Test Error: \n Accuracy: {p:.1f}%, Avg loss: {v} \n",
    "| epoch {e:3} |   200/ 2981 batches | lr 4.75 | ms/batch 34.61 | loss  {hi:.2f} | ppl   265.86\n"
    "| epoch {e:3} |   400/ 2981 batches | lr 4.75 | ms/batch 34.62 | loss  {lo:.2f} | ppl   269.12\n"
    "| end of epoch {e:3} | time: 107.58s | valid loss  {v} | valid ppl   270.75",
    "Epoch: [{e}][ 0/20]\tTime 0.4 (0.4)\tLoss 9.1 (9.1)\nEpoch: [{e}][19/20]\tTime 0.1 (0.2)\tLoss 7.5 ({t})\n"
    "Test: [0/5]\tLoss 8.5 (8.5)\tAcc@1 50.0 (50.0)\nTest: [4/5]\tLoss 6.5 ({v})\tAcc@1 60.0 ({p:.1f})\n * Acc@1 {p:.1f}",
    "Train: {e} [  0/20 (  0%)]  Loss: 9.1 (9.1)  LR: 1.0e-04\nTrain: {e} [ 19/20 (100%)]  Loss: 7.5 ({t})  LR: 1.0e-04\n"
    "Test: [   0/5]  Time: 0.1 (0.1)  Loss:  8.5 (8.5)\nTest: [   5/5]  Time: 0.1 (0.1)  Loss:  6.5 ({v})",
    "Epoch {e} train loss {t}\nval batch 1/2 loss {vlo:.3f}\nval batch 2/2 loss {vhi:.3f}",
    "Epoch {e} train loss {t}\nval batch 1/2 loss 8.1\nval batch 2/2 loss 8.2\nEpoch {e} val loss {v}",
    # With bars.
    f"{bar('epoch {e}', 10, ', loss - {t}')}\n{bar('valid', 10, ', loss - {v}')}",
    "\x1b[32mEpoch {e}\x1b[0m: 50%|##   | 5/10 [00:01<00:01, loss=7.7]\rEpoch {e}: loss: {t} - val_loss: {v}",
    f"{bar('Epoch {e}', 5, ', loss=7.7')}\r{bar('Epoch {e}', 10, ', loss={t}')}\nval loss: {{v}}",
    f"{bar('Epoch {e}', 10, ', loss=7.7')}Epoch {{e}} loss {{t}} val loss {{v}}",
    f"Epoch {{e}}\n{bar('Training', 5, ', loss=7.7')}\r{bar('Training', 10, ', loss={t}')}\n"
    f"{bar('Validating', 5, ', loss=8.8')}\r{bar('Validating', 10, ', loss={v}')}",
    f"EPOCH: {{e}}\n{bar('Loss={t} Batch_id=97 Accuracy=65.99', 10, '')}\n\nTest set: Average loss: {{v}}, Accuracy: {{p:.1f}}",
    "Epoch {e}/9\n 1/2 [=====>......] - ETA: 0s - loss: 7.7\b\b\b\b\b\b\r2/2 [============] - 1s 3ms/step - loss: {t} - val_loss: {v}",
]
BY_STEP = [
    "step {s}: train loss {t}, val loss {v}\niter {s}: loss 7.7, time 35.78ms, mfu 10.41%",
    "Iter {s}: Val loss {v}, Val took 3.1s\nIter {s}: Train loss {t}, Learning Rate 1.000e-05, It/sec 0.7",
    "step:{s}/4500 train_loss:{t} train_time:1234ms\nstep:{s}/4500 val_loss:{v} train_time:1234ms step_avg:141.2ms",
    "global_step={s:,} loss={t} eval_loss={v}",
    "step {s} | loss: {t} | lr 6.0e-04 | norm: 0.31 | dt: 93.1ms\nvalidation loss: {v}",
    "{s} train loss {t}\n{s} val loss {v}",
    "[{s}]\ttraining's l2: {t}\tvalid_1's l2: {v}",
    "[{s}]\tcv_agg's train rmse: {t} + 0.01\tcv_agg's valid rmse: {v} + 0.02",
    "[{s}]\ttrain-rmse:{t}+0.01\teval-rmse:{v}+0.02",
    "{s}:\tlearn: {t}\ttest: {v}\tbest: {v} ({s})\ttotal: 1m 38s\tremaining: 47.1ms",
]
UNCOUNTED = [
    "\tTrain Loss: {t} | Train Acc: 52.17%\n\t Val. Loss: {v} |  Val. Acc: {p:.1f}%\n",
    "loss: {t}\nval loss: {v}",
    "2/2 [============] - 1s 3ms/step - loss: {t} - val_loss: {v}",
]
TABLES = [
    ("epoch     train_loss  valid_loss  accuracy  time", "{e}         {t}    {v}    {a}  00:44\nBetter model found at epoch {e} with valid_loss value: {v}."),
    ("Epoch\tTraining Loss\tValidation Loss\tAccuracy", "{e}\t{t}\t{v}\t{a}"),
    ("| Epoch | Train loss | Val loss |\n|---:|:---|:-:|", "| {e} | `{t}` | **{v}** |"),
    ("Epoch | Train loss | Val loss | Note\n--- | --- | --- | ---", "{e} | {t} | {v} | ok"),
    ("┏━━━┳━━━┳━━━┓\n┃ epoch ┃ loss ┃ val_loss ┃\n┡━━━╇━━━╇━━━┩", "│ {e} │ {t} │ {v} │\n├───┼───┼───┤"),
    ("   epoch  loss  val_loss", "{z}  {e}  {t}  {v}"),
    ("", "epoch  loss  val_loss\n{e}  {t}  {v}\nsaved"),
    ("<table><tr><th>Epoch</th><th>Loss</th><th>Val&nbsp;loss</th></tr>", "<tr>\n<td>{e}</td><td>{t}</td>\n<td><b>{v}</b></td></tr>"),
]  # fmt: skip


def assert_the_run(history, steps):
    assert history.validation == approx(HELD)
    assert history.train == approx(TRAIN)
    assert history.steps == steps


@pytest.mark.parametrize("style", BY_EPOCH)
def test_by_epoch(style):
    assert_the_run(read(BEFORE + printed(style) + AFTER).observation, EPOCHS)
    assert_the_run(read(printed(style)).observation, EPOCHS)


@pytest.mark.parametrize("style", BY_STEP)
def test_by_step(style):
    assert_the_run(read(BEFORE + printed(style) + AFTER).observation, [500 * epoch for epoch in EPOCHS])


@pytest.mark.parametrize("style", UNCOUNTED)
def test_without_a_count(style):
    history = read(BEFORE + printed(style) + AFTER).observation
    assert (history.train, history.validation) == (approx(TRAIN), approx(HELD))


@pytest.mark.parametrize(("header", "row"), TABLES)
def test_a_table_among_other_text(header, row):
    after = "\n</table>" * header.startswith("<") + AFTER + "0  0.98  0.99  0.98  100\n"
    assert_the_run(read(f"{BEFORE}{header}\n{printed(row)}{after}").observation, EPOCHS)


@pytest.mark.parametrize("style", BY_EPOCH + BY_STEP)
def test_the_last_of_several_runs_is_judged_and_another_can_be_picked(style):
    other = [round(2 * value, 3) for value in HELD[:5]]
    text = BEFORE + printed(style, held=other) + AFTER + BEFORE + printed(style) + AFTER
    reading = read(text)
    assert (reading.observation.train, reading.observation.validation) == (approx(TRAIN), approx(HELD))
    assert [run.points for run in reading.source.runs] == [5, 9]
    assert read(text, run="1").observation.validation == approx(other)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(encoding):
    assert_the_run(read(printed(BY_EPOCH[0]).replace("\n", "\r\n").encode(encoding)).observation, EPOCHS)


def test_decimal_commas():
    assert_the_run(read(printed("Epoch {e}: loss {t:.3f}; val loss {v:.3f}").replace(".", ",")).observation, EPOCHS)


def test_commas_between_thousands():
    large = [12_000 * value for value in HELD]
    assert read(printed("Epoch {e}, mse: {t:,.1f}, val mse: {v:,.1f}", large, large)).observation.validation == approx(
        large
    )


@pytest.mark.parametrize(
    "style",
    [style for style in BY_EPOCH if any(field in style for field in ("{a}", "{p:", "{n}")) and "f1" not in style],
)
def test_the_accuracy_is_read_beside_the_loss(style):
    accuracy = next(other for other in read(printed(style)).observation.secondary if other.metric == "accuracy")
    assert accuracy.validation in (approx(ACCURACY), approx([100 * value for value in ACCURACY]))


def test_the_source_shows_a_line_and_what_was_taken():
    source = read(BEFORE + printed(BY_EPOCH[0])).source
    assert (source.format, source.line) == ("console", "Epoch 1/9 | train loss: 1.2 | val loss: 1.3 | 12.5s")
    assert source.taken == {"epoch": 1, "train loss": 1.2, "val loss": 1.3}


def test_runs_of_different_programs():
    text = printed(BY_EPOCH[0], held=TRAIN) + "\n" + printed(BY_STEP[-2], held=ACCURACY) + "\n" + printed(BY_EPOCH[1])
    assert [run.last for run in read(text).source.runs] == [0.11, 0.705, 1.0]


def test_a_resumed_run_is_one_run():
    lines = printed(BY_EPOCH[0]).splitlines()
    reading = read("\n".join([*lines[:6], "Resuming from epoch 4", *lines[4:]]))
    assert not reading.source.runs
    assert reading.observation.validation[-5:] == HELD[4:]


def test_a_line_for_the_best_epochs_stands_in_for_the_ordinary_one():
    lines = printed(BY_EPOCH[0]).splitlines()
    assert_the_run(
        read("\n".join([*(f"New best! {line}" for line in lines[:4]), *lines[4:], f"Best: {lines[3]}"])).observation,
        EPOCHS,
    )


def test_validation_at_every_third_epoch():
    lines = [
        f"Epoch {e} loss {t}" + f" val_loss {v}" * (e % 3 == 0) for e, t, v in zip(EPOCHS, TRAIN, HELD, strict=True)
    ]
    for text in ("\n".join(lines), "\n".join(lines).replace(" val", "\nval")):
        history = read(text).observation
        assert (history.steps, history.train, history.validation) == ([3, 6, 9], TRAIN[2::3], HELD[2::3])


def test_an_epoch_that_is_shown_only_with_its_validation():
    assert_the_run(
        read(printed("loss {hi:.3f}\nloss {lo:.3f}\nEpoch {e} val loss {v}") + "\nloss 0.1").observation, EPOCHS
    )


def test_several_validations_in_an_epoch():
    text = "\n".join(
        f"Epoch {n // 3 + 1}/3 step {n % 3 * 100 + 100} loss {TRAIN[n]} val loss {HELD[n]}" for n in range(9)
    )
    assert read(text).observation.validation == HELD


def test_a_score_before_training_and_one_after():
    history = read("val loss: 2.3\n" + printed("Epoch {e}\nloss: {t}\nval loss: {v}") + "\nval loss: 0.7").observation
    assert (history.steps, history.validation) == ([0, *EPOCHS], [2.3, *HELD])


def test_one_bar_for_all_the_epochs():
    shown = [
        (done, f", loss={t}, val_loss={v}")
        for n, (t, v) in enumerate(zip(TRAIN, HELD, strict=True))
        for done in (n, n + 1)
    ]
    history = read("\r".join(bar("", *redraw) for redraw in shown)).observation
    assert (history.train, history.validation) == (TRAIN, HELD)


def test_a_run_that_turns_to_nan():
    history = read(printed(BY_EPOCH[0], [*TRAIN[:4], math.nan], [*HELD[:4], math.inf])).observation
    assert history.validation[:4] == HELD[:4]
    assert len(history.validation) == 5
    assert not math.isfinite(history.validation[4] or math.nan)


def test_training_that_fails_after_the_last_validation():
    history = read(printed("Epoch {e} batch 1/1 loss {t}\nval loss {v}") + "\nEpoch 10 batch 1/1 loss nan").observation
    assert len(history.validation) == 10


def test_negative_scores():
    assert read(printed("epoch {e} loss=-{t} val_loss: -{v}")).observation.validation == [-value for value in HELD]


def test_a_printed_sweep_is_no_history():
    for style in ("max_depth={e}: train mse {t}, test mse {v}", "max_depth = {e}\ntrain mse: {t}\ntest mse: {v}"):
        sweep = read(printed(style)).observation
        assert (sweep.parameter, sweep.values, sweep.validation) == ("max_depth", EPOCHS, HELD)


def test_the_iterations_of_a_search_are_no_history():
    assert read(printed("Iteration {e}: alpha={v}, val accuracy {a}")).observation.values == HELD


@pytest.mark.parametrize("end", ["0", "0.", "0.0"])
def test_a_loss_that_was_cut_off_is_not_zero(end):
    assert (
        read(printed(BY_EPOCH[1]) + f"\nepoch=10 lr=1e-3 train_loss=0.1 val_loss={end}").observation.validation == HELD
    )


def test_printed_folds_are_no_history():
    scores = read(printed("Fold {e}: train loss {t}, val loss {v}")).observation
    assert (type(scores).__name__, scores.validation) == ("Metrics", HELD)


MODELS = ("forest", "boosting", "linear", "neighbours", "network")
REFUSED = [
    ("We trained for 3 epochs. The loss of 2 servers cost 40 hours.\nValidation of the order took 5 days.\n" * 20, "no printed scores"),
    (
        "In epoch 3 we saw a validation loss of 0.52, which was poor.\nBy epoch 10 the validation loss was 0.41 and it fell.\n"
        "Then at epoch 12 our validation loss is 0.45, as in the paper.",
        "no series of them",
    ),
    ("\n".join(f"{name}\ntrain loss: 0.{n}1\ntest loss: 0.{n}5" for n, name in enumerate(MODELS)), "no series of them"),
    ("\n".join(f"{name} train loss: 0.{n}1, test loss: 0.{n}5" for n, name in enumerate(MODELS)), "no series of them"),
    (printed("resnet{e}\ntrain loss: {t}\ntrain acc: 0.9\ntest acc: {a}\ntest loss: {v}"), "no series of them"),
    (printed("[CV {e}/9] END ......C=1, kernel=rbf;, score={a} total time=   0.1s\n") * 3, "no series of them"),
    (printed(BY_EPOCH[1]).replace("\n", " "), "no series of them"),
    (printed("Model {e}\ntrain loss: {t}\ntest loss: {v}"), "no series of them"),
    (printed("fold 1 epoch {e} loss {t} val loss {v}\nfold 2 epoch {e} loss {hi} val loss {vhi}"), "no series of them"),
    (printed("Train accuracy: 0.99\nTest accuracy: {a}"), "no series of them"),
    (printed("Epoch {e}: val_loss improved from 9.0 to {v}, saving model"), "no printed scores|no series"),
    ("best_val_loss = 0.0\nfor epoch in range(10):\n    val_loss = 0.0\n    train_loss = 0.0\n    val_loss += 1.5\n" * 3, "no series|no printed"),
    ("     loss  val_loss\n0  0.9  1.0\n1  0.8  0.9\n..  ...  ...\n98  0.2  0.7\n99  0.1  0.8\n\n[100 rows x 2 columns]", "to_csv"),
]  # fmt: skip


@pytest.mark.parametrize(("text", "cause"), REFUSED)
def test_a_refusal_is_true_of_the_text(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_bare_score_can_be_named_as_the_validation_series():
    assert (
        read(printed("Epoch {e}/9 loss: {t} accuracy: {a}"), validation_column="accuracy").observation.validation
        == ACCURACY
    )
