"""Logs and folders of runs on the page."""

import json
import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from fitdoctor.api.page_examples import EXAMPLES
from tests.api.page.steps import (
    HEALTHY,
    KERAS,
    SEEDS,
    TRAINER,
    control,
    expect_last_report,
    expect_message,
    expect_report,
    more_options,
    open_tab,
    shown_command_says,
    submit,
)
from tests.browser import drag, paste


def speech_log():
    """Its loss ends at 0.52, and its word error rate at 0.62."""
    scores = [(n, 0.2 + 0.6**n, 0.52 + 0.5**n, 0.62 + 0.4 * 0.5**n) for n in range(1, 13)]
    return "epoch,loss,eval_loss,eval_wer\n" + "".join("{},{:.4f},{:.4f},{:.4f}\n".format(*row) for row in scores)


def write_run(folder, rate, floor):
    folder.mkdir(parents=True)
    (folder / "hparams.yaml").write_text(f"learning_rate: {rate}\nbatch_size: 32\n")
    rows = (f"{n},{floor + 0.8**n:.4f},{floor + 0.03 + 0.8**n:.4f}\n" for n in range(20))
    (folder / "metrics.csv").write_text("epoch,train_loss,val_loss\n" + "".join(rows))
    (folder / "model.safetensors").write_bytes(bytes(100))


def test_a_target_is_in_the_metric_that_its_label_names(page):
    paste(page, speech_log())
    expect(control(page, "target")).to_have_accessible_name("Target in loss")
    submit(page, target="0,55")
    expect_report(page, "meets the target of 0.55")
    expect(control(page, "metric")).to_have_value("loss")
    assert shown_command_says(page)["metric"] == "loss"
    control(page, "metric").select_option("wer")
    expect(control(page, "target")).to_have_accessible_name("Target in wer")
    expect_report(page, "target missed")


def test_a_rate_is_no_target_for_a_loss(page):
    drag(page, KERAS)
    expect_report(page, "stop at epoch 21")
    submit(page, target="95%")
    expect_message(page, control(page, "target"), "Set “Metric”")
    expect_last_report(page, "stop at epoch 21")


def test_picking_another_run_or_metric_gives_a_new_answer(page):
    paste(page, KERAS.read_text() + HEALTHY.read_text())
    expect(control(page, "run").locator("option")).to_have_count(4)
    expect(page.locator("#report")).not_to_contain_text("stop at epoch 21,")
    control(page, "run").select_option("1")
    expect_report(page, "stop at epoch 21,")
    control(page, "metric").select_option("accuracy")
    expect_report(page, "accuracy (higher is better)")
    control(page, "target").fill("0.9")
    expect_last_report(page, "accuracy (higher is better)")


@pytest.mark.parametrize("is_dropped", [True, False])
def test_a_folder_of_runs_is_shown_together_with_the_next_run(phone, tmp_path, is_dropped):
    for name, rate, floor in (("slow", 0.0001, 0.6), ("faster", 0.0003, 0.4), ("fastest", 0.001, 0.3)):
        write_run(tmp_path / "study" / name, rate, floor)
    if is_dropped:
        drag(phone, tmp_path / "study")
    else:
        phone.set_input_files("#log [webkitdirectory]", tmp_path / "study")
    expect_report(phone, "Experiment")
    expect(phone.locator("#log .drop")).to_contain_text("6 files")
    expect(phone.locator("#report table").first.locator("tbody tr")).to_have_count(3)
    expect(phone.locator(".step")).to_contain_text(re.compile("Next run: Raise learning_rate.* start from fastest;"))
    for on_top in ("#report h1", ".step", "#save"):
        expect(phone.locator(on_top)).to_be_in_viewport(ratio=0.99)
    control(phone, "run").select_option(label=control(phone, "run").locator("option", has_text="slow").inner_text())
    expect(phone.locator("#curl")).to_contain_text(re.compile("run=.*slow"))
    expect_report(phone, "0.64")


def test_runs_without_settings_are_shown_together_too(page):
    drag(page, SEEDS)
    expect_report(page, "main (best)")
    expect(page.locator(".subject")).to_contain_text(re.compile("^seeds · loss"))
    page.get_by_role("button", name="CSV log").click()
    expect(control(page, "run")).to_have_count(0)


def test_another_log_clears_the_options_that_the_last_was_sent_with(page):
    control(page, "target").fill("0.99")
    more_options(page)
    control(page, "validation_column").fill("val_loss")
    expect(page.locator("#log summary")).to_have_text("More options (1 set)")
    drag(page, KERAS)
    expect(page.locator("#curl")).to_contain_text("target=0.99&validation_column=val_loss")
    control(page, "classes").fill("10")
    drag(page, TRAINER)
    expect_report(page, "stop at step 40")
    expect(page.locator("#curl")).to_contain_text("file?classes=10'")
    expect(control(page, "target")).to_be_empty()


def test_a_second_log_that_is_pasted_takes_the_place_of_the_first(page):
    control(page, "log").click()
    paste(page, KERAS.read_text())
    expect_report(page, "stop at epoch 21")
    submit(page, target="0.01")
    expect_report(page, "target missed")
    control(page, "log").click()
    paste(page, HEALTHY.read_text())
    expect(control(page, "log")).to_have_value(HEALTHY.read_text())
    expect(control(page, "target")).to_be_empty()
    expect_report(page, "Gate passed")
    assert shown_command_says(page)["target"] is None


def trainer_state(steps):
    state = json.loads(TRAINER.read_text())
    history = [entry for entry in state["log_history"] if entry["step"] <= steps]
    return json.dumps({"global_step": steps, "log_history": history, "max_steps": 1000})


def test_a_log_that_is_chosen_again_keeps_its_options(page, tmp_path):
    (log := tmp_path / "state; 1.json").write_text(trainer_state(60))
    page.set_input_files("#log .drop input", log)
    expect_report(page, "6% of its steps")
    submit(page, best_possible="0.01")
    expect(page.locator("#curl")).to_contain_text("best_possible")
    log.write_text(trainer_state(100))
    page.set_input_files("#log .drop input", log)
    expect_report(page, "10% of its steps")
    expect(control(page, "best_possible")).to_have_value("0.01")
    assert shown_command_says(page, tmp_path)["best_possible"] == 0.01


def test_a_dropped_log_is_followed_as_it_grows(page, tmp_path):
    (log := tmp_path / "trainer_state.json").write_text(trainer_state(60))
    drag(page, log)
    expect(page.locator("#report progress")).to_have_attribute("value", "0.06")
    expect(page.get_by_label("Follow as it grows")).to_be_checked()
    page.locator("#report summary").click()
    control(page, "target").focus()
    log.write_text(trainer_state(100))
    expect(page.locator("#report progress")).to_have_attribute("value", "0.1")
    expect(page.locator("#report details")).to_have_attribute("open", "")
    expect(control(page, "target")).to_be_focused()
    log.unlink()
    expect(page.get_by_role("alert")).to_contain_text("no longer where it was")


def test_a_printed_log_is_pasted_from_any_tab_and_says_what_each_change_gives(page):
    open_tab(page, "scores")
    paste(page, EXAMPLES["log"]["printed log"]["log"])
    expect(page.locator("#report table").first).to_contain_text("A larger model")
    for drawn in ("Forecast", "accuracy"):
        expect(page.locator("#report svg:visible")).to_contain_text(drawn)


def test_a_saved_report_has_the_name_and_the_date_and_says_what_the_gate_checked(page):
    drag(page, HEALTHY)
    page.locator("#report summary").click()
    expect(page.get_by_text("The gate checked for")).to_be_visible()
    with page.expect_download() as saved:
        page.get_by_text("Save the report").click()
    today = datetime.now(UTC).date().isoformat()
    assert saved.value.suggested_filename == f"fitdoctor-healthy-csv-{today}.html"
    page.set_content(saved.value.path().read_text())
    expect(page.locator(".subject")).to_have_text(re.compile(rf"^healthy\.csv · [^·]+ · {today}$"))


def test_what_a_user_wrote_stays_text(page, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    (log := tmp_path / f"{markup}.csv").write_bytes(KERAS.read_bytes())
    drag(page, log)
    expect_report(page, markup)
    submit(page, "scores", train="1", validation="2", metric=markup)
    expect_message(page, control(page, "metric"), f'"{markup}" is not known')
    expect(page.locator("main img")).to_have_count(0)


def test_an_unknown_metric_asks_which_way_is_better(phone):
    submit(phone, log="epoch,train_quality,val_quality\n1,2,1\n2,3,2\n3,4,3\n")
    expect_message(phone, control(phone, "metric"), "Set “Higher is better”")
    control(phone, "higher_is_better").select_option("true")
    expect_report(phone, "quality (higher is better)")


def test_another_log_of_the_same_name_starts_afresh(page, tmp_path):
    (log := tmp_path / "log.csv").write_text(speech_log())
    page.set_input_files("#log .drop input", log)
    expect_report(page, "log.csv")
    submit(page, metric="wer", target="0.1")
    expect_report(page, "target missed")
    log.write_text(HEALTHY.read_text())
    page.set_input_files("#log .drop input", log)
    expect_report(page, "Gate passed")
    expect(control(page, "metric")).to_have_value("")


def test_a_pasted_log_outlives_a_reload(page):
    paste(page, speech_log())
    expect(control(page, "target")).to_have_accessible_name("Target in loss")
    submit(page, target="0.55")
    expect_report(page, "meets the target")
    page.reload()
    expect(control(page, "log")).to_have_value(speech_log())
    expect_report(page, "meets the target")
