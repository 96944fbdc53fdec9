"""The files come from make_evaluations.py."""

import contextlib
import gzip
import json
import math
import shutil
import zipfile

import numpy as np
import pytest
from pytest import approx

from fitdoctor import FileOptions
from fitdoctor.log_comparison import compare_logs
from fitdoctor.logs import diagnose_log
from fitdoctor.readers import log_bytes, read_log, zips
from fitdoctor.readers.formats import evaluations
from fitdoctor.readers.zips import pack, unpack
from fitdoctor.schemas.errors import InputError
from fitdoctor.schemas.examples import as_categories
from tests.readers.support import LOGS

INSPECT, HARNESS, PROMPTFOO = (LOGS / name for name in ("inspect", "harness", "promptfoo"))
ENDINGS = ["json.gz", "jsonl.gz", "csv"]


def reading(log, **options):
    log = json.dumps(log) if isinstance(log, dict) else log
    return read_log(log_bytes(log, FileOptions(**options)), FileOptions(**options))[0]


def examples(log, **options):
    return reading(log, **options).observation


def lost(log):
    return [(each.what, each.number, each.out_of) for each in reading(log).left_out if each.is_too_much]


def document(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def one(folder, pattern):
    return next((HARNESS / folder).glob(pattern))


def totals(folder):
    return json.loads(one(folder, "results*").read_text())["results"]


@pytest.mark.parametrize(("folder", "ending"), [(INSPECT, "eval"), (PROMPTFOO, "json.gz")])
def test_two_evaluations_are_compared_on_the_same_examples(folder, ending):
    before, after = folder / f"before.{ending}", folder / f"after.{ending}"
    worse = compare_logs(before, after)
    assert (worse.gate.passed, worse.broke, worse.fixed) == (False, 12, 0)
    assert compare_logs(after, before).gate.passed
    assert "refunds" in [each.value for each in diagnose_log(after).slices]
    assert not lost(after)


@pytest.mark.parametrize("ending", ENDINGS)
def test_promptfoo_s_prompts_are_versions(ending):
    path = PROMPTFOO / f"two-prompts.{ending}"
    got = examples(path)
    assert got.version.names == ["A polite word on {{topic}}", "A polite word on shipping"]
    assert (set(got.other_scores), got.example_id.names[1]) == (
        {"score", "tone", "facts"},
        "need=refunds, number=1, topic=refunds",
    )
    assert diagnose_log(path).runs[-1].broke == 12


@pytest.mark.parametrize("ending", ENDINGS)
def test_promptfoo_s_errors_are_no_fails(ending):
    score = examples(PROMPTFOO / f"errors.{ending}").score
    assert (np.isnan(score).sum(), (score == 0).sum()) == (6, 1)


@pytest.mark.parametrize("path", ["promptfoo/repeated.csv", "promptfoo/repeated.json.gz", "inspect/epochs.json.gz"])
def test_repeats_are_tries_at_one_example(path):
    got = examples(LOGS / path)
    assert (got.version, got.rows, len(got.example_id.names)) in [(None, 48, 24), (None, 12, 4)]


def test_a_test_that_checks_nothing_is_no_pass():
    log = document(PROMPTFOO / "before.json.gz")
    log["results"]["results"][3]["gradingResult"]["reason"] = "No assertions"
    assert np.isnan(examples(log).score).sum() == 1


def test_promptfoo_cut_short_is_told_from_filtered():
    log = document(PROMPTFOO / "before.json.gz")
    del log["results"]["results"][4:]
    assert lost(log) == [("examples", 20, 24)]
    log["results"]["stats"] |= {"successes": 3}
    assert not lost(log)
    del log["results"]["stats"]["durationMs"]
    assert lost(log) == [("examples", 20, 24)]


def test_filters_are_never_averaged():
    got, total = examples(one("answers", "samples_write*")), totals("answers")["write"]
    assert got.score.mean() == total["exact_match,strict-match"]
    assert {name: cells.mean() for name, cells in got.other_scores.items()} == {
        "exact_match,flexible-extract": total["exact_match,flexible-extract"]
    }


def test_samples_of_an_older_harness_name_no_filter():
    lines = map(json.loads, one("answers", "samples_write*").read_text().splitlines())
    got = examples(
        "\n".join(json.dumps({k: v for k, v in line.items() if k not in ("filter", "metrics")}) for line in lines)
    )
    assert (got.rows, got.score.mean(), len(got.other_scores)) == (24, 0.75, 1)


def test_a_folder_holds_every_task():
    got, total = examples(HARNESS / "answers"), totals("answers")
    assert (got.columns["task"].names, len(got.example_id.names)) == (["choose", "write"], 48)
    assert got.score[:24].mean() == approx(total["choose"]["acc,none"])
    assert np.nanmean(got.other_scores["acc_norm"]) == approx(total["choose"]["acc_norm,none"])
    assert not lost(HARNESS / "answers")
    assert compare_logs(HARNESS / "answers", HARNESS / "answers").gate.passed


def test_another_score_can_be_judged():
    path = one("answers", "samples_choose*")
    assert diagnose_log(path, metric="acc_norm").validation == approx(totals("answers")["choose"]["acc_norm,none"])
    with pytest.raises(InputError, match='Choose one of "acc", "acc_norm"'):
        examples(path, metric="f1")


@pytest.mark.parametrize(("task", "metric"), [("text", "word_perplexity"), ("last_word", "perplexity")])
def test_a_perplexity_is_judged_as_its_logarithm(task, metric):
    got = diagnose_log(one("likelihoods", f"samples_{task}*"), metric="log_loss")
    assert math.exp(got.validation) == approx(totals("likelihoods")[task][f"{metric},none"])


def test_a_loss_is_not_averaged_with_an_accuracy():
    got = reading(HARNESS / "likelihoods")
    assert (got.observation.rows, [each.number for each in got.left_out]) == (24, [24])


def test_a_task_without_its_samples_is_missing(tmp_path):
    shutil.copytree(HARNESS / "answers", tmp_path / "model")
    next(tmp_path.glob("model/samples_write*")).unlink()
    assert lost(tmp_path) == [("examples", 24, 24)]


def test_older_samples_never_stand_in_for_a_run_that_logged_none(tmp_path):
    shutil.copytree(HARNESS / "answers", tmp_path, dirs_exist_ok=True)
    shutil.copy(one("answers", "results*"), tmp_path / "results_2000-01-01T00-00-00.json")
    assert examples(tmp_path).rows == 48
    shutil.copy(one("answers", "results*"), tmp_path / "results_2999-01-01T00-00-00.json")
    with pytest.raises(InputError, match="--log_samples"):
        examples(tmp_path)


def test_a_training_log_outranks_an_evaluation_in_its_folder(tmp_path):
    shutil.copytree(HARNESS / "answers", tmp_path / "evaluation")
    shutil.copy(LOGS / "trainer-loaded.json", tmp_path / "trainer_state.json")
    assert diagnose_log(tmp_path).kind == "history"


@pytest.mark.parametrize(
    "path", [one("answers", "results*"), INSPECT / "no-samples.json.gz"], ids=["harness", "inspect"]
)
def test_totals_alone_are_refused_with_the_flag(path):
    with pytest.raises(InputError, match=r"log.samples"):
        examples(path)


def test_inspect_s_scorers_and_marks():
    got = examples((INSPECT / "after.eval").read_bytes())
    assert (got.score.sum(), got.other_scores["includes"].sum(), got.example_id.names[1]) == (11, 24, "q1")
    log = document(INSPECT / "epochs.json.gz")
    for sample, mark in zip(log["samples"], ["P", "N", "yes", 0.25, "odd", math.nan] * 2, strict=True):
        sample["scores"] = {"includes": {"value": {"style": 3}}, "match": {"value": mark}}
    got = examples(log)
    assert got.score[:6] == approx([0.5, 0, 1, 0.25, math.nan, math.nan], nan_ok=True)
    assert list(got.other_scores) == ["includes/style"]


def test_inspect_s_errors_and_limits():
    assert np.isnan(examples(INSPECT / "errors.eval").score).sum() == 2
    assert lost(INSPECT / "halted.eval") == [("examples", 19, 24), ("runs", 1, 1)]
    assert not lost(INSPECT / "limited.eval")


def test_a_log_that_was_never_closed_is_read_from_its_journal():
    journal = unpack((INSPECT / "limited.eval").read_bytes(), lambda names: [n for n in names if "journal" in n][:3])
    assert lost(pack(journal)) == [("examples", 2, 4), ("runs", 1, 1)]


def test_the_latest_log_of_a_task_counts(tmp_path):
    for name in ("before.eval", "halted.eval"):
        shutil.copy(INSPECT / name, tmp_path)
    zipped = pack({path.name: path.read_bytes() for path in tmp_path.iterdir()})
    assert lost(tmp_path) == lost(zipped) == lost(INSPECT / "halted.eval")


def test_one_command_s_variants_of_a_task_are_all_read():
    log = document(INSPECT / "epochs.json.gz")
    logs = {f"{n}.eval.json": json.dumps(log | {"eval": log["eval"] | {"task_args": {"level": n}}}) for n in (1, 2)}
    assert as_categories(examples(pack(logs)).columns["task"]).names == ["support (level=1)", "support (level=2)"]


def test_a_damaged_member_is_refused():
    data = bytearray((INSPECT / "before.eval").read_bytes())
    with zipfile.ZipFile(INSPECT / "before.eval") as packed:
        data[packed.getinfo("summaries.json").header_offset + 200] ^= 255
    with pytest.raises(InputError, match="damaged"):
        examples(bytes(data))


@pytest.mark.parametrize("module", [zips, evaluations])
def test_the_limits_hold(monkeypatch, module):
    monkeypatch.setattr(module, "MAX_UNPACKED_BYTES", 5_000)
    with pytest.raises(InputError, match="limit"):
        examples(INSPECT / "before.eval")


def places(value, path=()):
    yield path
    inner = value.items() if isinstance(value, dict) else enumerate(value[:1]) if isinstance(value, list) else ()
    for key, own in inner:
        if key not in ("events", "tokenUsage", "stats", "messages", "output", "response", "plan", "arguments"):
            yield from places(own, (*path, key))


@pytest.mark.parametrize("tool", ["inspect", "promptfoo", "harness"])
def test_a_value_of_the_wrong_type_is_read_or_refused(tool):
    if tool == "harness":
        log = [json.loads(line) for line in one("likelihoods", "samples_text*").read_text().splitlines()[:3]]
    elif tool == "inspect":
        log = document(INSPECT / "epochs.json.gz")
        log["samples"] = [sample | {"events": []} for sample in log["samples"][:2]]
    else:
        log = document(PROMPTFOO / "before.json.gz")
        del log["results"]["results"][2:]
    for *parents, key in list(places(log))[1:]:
        parent = log
        for step in parents:
            parent = parent[step]
        kept = parent[key]
        for parent[key] in (None, [], {"": {}}, "x", 10**400, math.inf):
            with contextlib.suppress(InputError):
                reading(json.dumps(log))
        parent[key] = kept
