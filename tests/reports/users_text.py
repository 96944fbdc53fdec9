"""Results that carry a user's text in every place where a report could show one."""

from hypothesis import strategies

from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.diagnosis import Action, Caution
from fitdoctor.schemas.observations import Iterations
from fitdoctor.schemas.source import Source, SourceRun

_PIECES = (
    *"\\`*_~[]()<>|&!#@$%^:/-+=.{}\"' \n\r\t\x00\x1b\x85\u2028\u202ea1é漢",
    *("[link](https://example.org)", "![image](x.png)", "<img src=x>", "<!--", "]]>", "&amp;", "[bold]", "1. "),
    *("@team", "#12", "www.example.org", ":tada:", "/close", "::error::", "##[error]", "##vso[task.complete]"),
)
TEXTS = strategies.lists(strategies.sampled_from(_PIECES), min_size=1, max_size=8).map("".join)

_RUNS = [{"train": 0.15, "validation": 0.18}, {"train": 0.04, "validation": 0.12}]
COMPARISON = diagnose(Iterations(metric="error_rate", best_possible=0.02, runs=_RUNS))


def saying(text):
    action = Action(code="regularize", title="Regularize", reason=text)
    fields = {
        "headline": text,
        "gate": COMPARISON.gate.model_copy(update={"checked": text}),
        "summary": text,
        "metric": text,
        "runs": [run.model_copy(update={"name": text, "change": text}) for run in COMPARISON.runs],
        "actions": [action],
        "avoid": [action],
        "warnings": [Caution(code="got_worse", severity="critical", message=text)],
        "source": Source(
            format="console",
            train_column=text,
            line=text,
            taken={text: 1},
            runs=[SourceRun(name=text, points=1)],
            repairs=[text],
        ),
    }
    return COMPARISON.model_copy(update=fields)
