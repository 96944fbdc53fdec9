"""Ultralytics' rows, in the formats of its source, and Lightning's Rich bar."""

import pytest
from pytest import approx

from fitdoctor import InputError
from tests.readers.printed.support import logs, read
from tests.readers.printed.test_styles import ACCURACY, EPOCHS, TRAIN
from tests.readers.support import table

BOX = "Box(P R mAP50 mAP50-95)"
TASKS = {
    "detect": ("box_loss cls_loss dfl_loss", f"Class Images Instances {BOX}", "8 17 0.3 0.2 0.9 {}", "mAP50-95(B)"),
    "v5": ("box_loss obj_loss", "Class Images Instances P R mAP50 mAP50-95", "8 17 0.3 0.2 0.9 {}", "mAP50-95"),
    "segment": (
        "box_loss seg_loss",
        f"Class Images Instances {BOX} {BOX.replace('Box', 'Mask')}",
        "8 17 0.3 0.2 0.9 0.8 0.3 0.2 0.9 {}",
        "mAP50-95(M)",
    ),
    "classify": ("loss", "classes top1_acc top5_acc", "{} 1", "accuracy_top1"),
    "semantic": ("ce_loss dice_loss", "Class Images Pixels mIoU PixAcc", "8 123456789012 {} 0.9", "mIoU"),
}


def cells(text):
    return "".join(f"{cell:>11}" for cell in text.split())


def validation(task, score):
    _, names, scores, _ = TASKS[task]
    return f"\r\x1b[K{cells(names)}: 100% ━━━━━━ 1/1 4.1it/s 0.2s\n{cells('all ' + scores.format(score))}\n"


def training(task, epochs=9, validates=True):
    losses, text = TASKS[task][0].split(), ""
    for epoch, loss, score in zip(EPOCHS[:epochs], TRAIN, ACCURACY, strict=False):
        text += "\n" + cells(f"Epoch GPU_mem {' '.join(losses)} Instances Size") + "\n"
        for done, shown in ((50, 2 * loss), (100, loss)):
            title = cells(f"{epoch}/9 1.5G " + len(losses) * f"{shown} " + "12 640")
            text += f"\r\x1b[K{title}: {done}% ━━━━━━ 2/2 3.1it/s"
        text += "\n" + validation(task, score) * validates
    return text


@pytest.mark.parametrize("task", TASKS)
def test_each_task(task):
    history, source, _ = read(training(task))
    assert (source.format, source.validation_column) == ("console", f"metrics/{TASKS[task][3]}")
    assert (history.steps, history.validation) == (EPOCHS, ACCURACY)
    assert history.train == approx([len(TASKS[task][0].split()) * loss for loss in TRAIN])
    assert not history.context.restores_best


def test_the_closing_validation_is_of_the_best_checkpoint():
    history = read(
        training("detect") + "Validating runs/weights/best.pt...\n" + validation("detect", 0.741)
    ).observation
    assert (history.validation, history.context.restores_best) == (ACCURACY, True)


def test_a_later_training():
    assert [log.length for log in logs(training("detect", 4) + training("classify"))] == [4, 9]
    assert logs(training("detect") + training("detect", 1, validates=False))[-1].repairs[-1].what == "runs"
    assert logs(training("detect", 4) + "Killed\n")[0].events[0].kind == "crashed"


def test_the_results_of_semantic_segmentation():
    parts = {f"{side}/{part}_loss": TRAIN for side in ("train", "val") for part in ("ce", "dice")}
    text = table(epoch=EPOCHS, **parts, **{"metrics/mIoU": ACCURACY, "metrics/pixel_acc": ACCURACY})
    history, source, _ = read(text)
    assert (source.format, history.validation) == ("ultralytics", approx([2 * loss for loss in TRAIN]))
    assert "miou" in source.metrics


@pytest.mark.parametrize("gap", [" ", "\n   "])
def test_the_rich_bar_points_to_the_file_with_the_history(gap):
    line = "Epoch {}/8 ━━━━━━━━━━ 2/2 0:00:00 • 0:00:00 55.4it/s v_num: 0.000" + gap + "val_loss: {}\n"
    with pytest.raises(InputError, match=r"only the last epoch.*metrics\.csv"):
        read(line.format(8, 0.7))
    assert read("".join(line.format(*each) for each in enumerate(TRAIN))).observation.validation == TRAIN
