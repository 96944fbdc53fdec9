"""Runs three tools for evaluating language models on mock models, and saves what they write in tests/readers/logs.

    pip install inspect-ai lm-eval && npm install --global promptfoo
    python tests/readers/make_evaluations.py [inspect] [harness] [promptfoo]

The files are as the tools wrote them, but for the paths of the machine, and for gzip around the large ones.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

LOGS = Path(__file__).resolve().parent / "logs"
ROWS = range(24)
os.environ |= {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")}
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def topic(row):
    return "refunds" if row % 2 else "shipping"


def without_paths(data):
    return re.sub(rb"/(?:tmp|home|root|Users|private|var|opt|work)/(?:[\w.@+-]+/?)+", b"...", data)


def save(source, name):
    target = LOGS / name
    target.parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".eval"):
        with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
            for member in old.infolist():
                new.writestr(member, without_paths(old.read(member)))
    else:
        data = without_paths(Path(source).read_bytes())
        target.write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


def inspect():
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import includes, match

    def run(name, wrong=(), raises=(), rows=ROWS, **options):
        def answer(messages, *_):
            row = int(messages[-1].text)
            if row in raises:
                raise RuntimeError("The server is down.")
            output = ModelOutput.from_content("mockllm", "yes or no" if row in wrong else "yes")
            output.usage = ModelUsage()
            return output

        samples = [Sample(str(row), target="yes", id=f"q{row}", metadata={"topic": topic(row)}) for row in rows]
        task = Task(samples, scorer=[match(), includes()], name="support")
        model = get_model("mockllm/model", custom_outputs=answer)
        (log,) = eval(task, model, display="none", max_samples=1, **options)
        save(log.location, f"inspect/{name}")

    run("before.eval", wrong=[0])
    run("after.eval", wrong=[0, *ROWS[1::2]])
    run("epochs.json.gz", wrong=[0], rows=ROWS[:4], epochs=3, log_format="json")
    run("errors.eval", raises=[1, 2], rows=ROWS[:8], fail_on_error=False)
    run("halted.eval", raises=[3])
    run("limited.eval", limit=4)
    run("no-samples.json.gz", log_samples=False, log_format="json")


def harness():
    docs = [{"q": f"Q{row}", "topic": topic(row), "gold": row % 2, "a": "lol" if row % 4 else "LOL"} for row in ROWS]
    Path("docs.jsonl").write_text("\n".join(map(json.dumps, docs)))
    shared = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": "docs.jsonl"}}, "test_split": "test"}
    shared["doc_to_text"] = "{{q}}"
    filters = {"strict-match": "lowercase", "flexible-extract": "uppercase"}
    tasks = {
        "choose": {"output_type": "multiple_choice", "doc_to_choice": ["no", "yes, sure"], "doc_to_target": "gold"}
        | {"metric_list": [{"metric": name} for name in ("acc", "acc_norm", "brier_score")]},
        "write": {"output_type": "generate_until", "doc_to_target": "a", "metric_list": [{"metric": "exact_match"}]}
        | {
            "filter_list": [
                {"name": name, "filter": [{"function": function}, {"function": "take_first"}]}
                for name, function in filters.items()
            ]
        },
        "last_word": {"output_type": "loglikelihood", "doc_to_target": "a"},
        "text": {"output_type": "loglikelihood_rolling", "doc_to_target": "{{q}} {{a}}"},
    }
    Path("tasks").mkdir()
    for name, task in tasks.items():
        Path(f"tasks/{name}.yaml").write_text(json.dumps({"task": name} | shared | task))
    for folder, chosen in {"answers": "choose,write", "likelihoods": "last_word,text"}.items():
        options = f"--model dummy --tasks {chosen} --include_path tasks --output_path {folder} --log_samples"
        subprocess.run([sys.executable, "-m", "lm_eval", *options.split()], check=True)
        shutil.rmtree(LOGS / "harness" / folder, ignore_errors=True)
        for path in Path(folder).rglob("*.json*"):
            if path.suffix == ".json":
                results = json.loads(path.read_text())
                path.write_text(json.dumps(results | {"pretty_env_info": ""}, indent=2))
            save(path, f"harness/{folder}/{path.name}")


def promptfoo():
    os.environ["PROMPTFOO_CONFIG_DIR"] = "promptfoo"
    Path("flaky.js").write_text(
        "module.exports = class { id() { return 'flaky'; } async callApi(prompt, { vars }) {"
        " return vars.number % 4 == 1 ? { error: 'The server is down.' } : { output: prompt }; } };"
    )

    def run(name, prompts, providers=("echo",), endings=("json.gz", "jsonl.gz", "csv"), options=()):
        asserts = [{"type": "contains", "value": "polite", "metric": "tone"}]
        asserts += [{"type": "contains", "value": "{{need}}", "metric": "facts"}]
        tests = [
            {"vars": {"number": row, "topic": topic(row), "need": topic(row) if row else "more"}, "assert": asserts}
            | {"metadata": {"level": "hard" if row < 12 else "easy"}}
            for row in ROWS
        ]
        Path("config.json").write_text(json.dumps({"prompts": prompts, "providers": providers, "tests": tests}))
        outputs = [f"{name}.{ending.removesuffix('.gz')}" for ending in endings]
        subprocess.run(["promptfoo", "eval", "-c", "config.json", "--no-cache", "--no-table", *options, "-o", *outputs])
        for output, ending in zip(outputs, endings, strict=True):
            save(output, f"promptfoo/{name}.{ending}")

    good, bad = "A polite word on {{topic}}", "A polite word on shipping"
    run("two-prompts", [good, bad])
    run("before", [good], endings=["json.gz"])
    run("after", [bad], endings=["json.gz"])
    run("errors", [good], ["file://flaky.js"])
    run("repeated", [good], endings=["json.gz", "csv"], options=["--repeat", "2"])


if __name__ == "__main__":
    for tool in sys.argv[1:] or ("inspect", "harness", "promptfoo"):
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            os.environ |= {"HF_HOME": scratch, "XDG_DATA_HOME": scratch}
            globals()[tool]()
