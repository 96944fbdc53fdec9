import pytest
from pytest import approx

from fitdoctor import InputError
from tests.readers.support import request

HELD, DEV = [0.9, 0.7, 0.6, 0.55, 0.5], [1.9, 1.7, 1.6, 1.55, 1.5]


def log(header, row):
    return header + "".join(row.format(n=n + 1, v=HELD[n], d=DEV[n], t=1 / (n + 2)) for n in range(5))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("epoch,loss,val_loss,dev_loss\n", "{n},{t},{v},{d}\n"),
        ("epoch,split,loss\n", "{n},Validation,{v}\n{n},Dev,{d}\n"),
        ("epoch,val_loss_seed1,dev_loss_seed1\n", "{n},{v},{d}\n"),
        (
            "epoch,train_a_loss,train_b_loss,val_a_loss,val_b_loss,dev_a_loss,dev_b_loss\n",
            "{n},{t},{t},{v},1e-9,{d},1e-9\n",
        ),
        ("", "Epoch {n} train loss {t} val loss {v} dev loss {d}\n"),
        ("", "Epoch {n} | Train: loss {t} | Validation: loss {v} | Dev: loss {d}\n"),
        ("", "Epoch {n}\nTrain: loss {t}\nValidation: loss {v}\nDevelopment set: loss {d}\n"),
        ("", "Epoch {n}\nTraining\nloss: {t}\nValidation\nloss: {v}\nDev evaluation\nloss: {d}\n"),
    ],
)
def test_validation_and_dev_are_two_sets(header, row):
    history = request(log(header, row))
    assert (history.validation, *(other.validation for other in history.other_sets)) == (approx(HELD), approx(DEV))


def test_a_further_metric_belongs_to_the_set_that_is_judged():
    history = request(log("epoch,val_loss,dev_loss,dev_acc,val_acc\n", "{n},{v},{d},0.1,{v}\n"))
    assert history.secondary[0].validation == HELD


def test_examples_of_both_sets_are_not_pooled():
    rows = log("id,split,correct\n", "a{n},Dev,1\nb{n},Validation,0\n")
    with pytest.raises(InputError, match="both a dev and a validation set"):
        request(rows)
    assert request(rows.replace("Validation", "test")).kind == "examples"


def test_two_words_for_one_set():
    history = request(log("epoch,val_loss,dev_acc\n", "{n},{d},{v}\n"))
    assert (history.secondary[0].validation, history.other_sets) == (HELD, None)
