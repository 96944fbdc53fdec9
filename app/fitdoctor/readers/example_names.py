"""The names that mark a table with one row per example. Every file is checked for them, so this loads little."""

import re
from collections.abc import Collection, Iterable

from fitdoctor.readers.names import counter_kind, meaning_of, plain, words
from fitdoctor.schemas.reading import FileOptions
from fitdoctor.schemas.seed_names import names_seeds


def _spellings(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Names without case and punctuation, the likeliest first.
LABEL = _spellings(
    "ytrue label labels truelabel trueclass truevalue goldlabel groundtruth gt truth gold actual actuallabel "
    "actualclass actualvalue ytest yval target targets expected expectedoutput expectedanswer correctanswer reference "
    "observed obs true y class answer"
)
PREDICTION = _spellings(
    "ypred prediction predictions pred preds predicted predictedlabel predlabel predictionlabel predictedclass "
    "predclass predictedvalue predictedanswer ypredicted yhat forecast estimate modeloutput modelanswer actualoutput "
    "output response"
)
PROBABILITY = _spellings(
    "probability prob proba probs yprob yproba ypredproba ypredprob predproba predprob predictedprobability "
    "predictedprob yscore p score logit"
)
PASS = _spellings("correct iscorrect passed pass ispass success solved resolved right ok match exactmatch em")
GRADE = _spellings("score grade judgescore rating reward result outcome verdict status")
SPLIT = _spellings("split datasplit subset partition set dataset phase stage")
VERSION = _spellings("promptversion modelversion version promptname modelname checkpoint epoch")
# These may as well describe an example, as the model of a car does.
MAYBE_VERSION = _spellings(
    "model variant system prompt promptid run experiment method commit commithash commitid gitcommit sha gitsha "
    "revision release build"
)
ID = _spellings("exampleid sampleid questionid docid taskid caseid itemid instanceid problemid testid rowid qid")
MAYBE_ID = _spellings("id uid uuid example question input")
# A model is bound to be worse where its error is large, so these make no slices.
FROM_THE_OUTCOME = _spellings("residual residuals resid diff abserror absdiff confidence conf margin wrong iswrong")
ROW_NUMBER = ("index", "unnamed0")
PREDICTS = frozenset({"prediction", "pred", "predicted", "hat"})
SCORES = frozenset({"correct", "passed", "pass", "score"})
OF_A_CLASS = frozenset({"probability", "prob", "proba", "p", "pred", "score"})
SURELY_A_PROBABILITY = frozenset({"probability", "prob", "proba"})
# What judges of language models score. Higher is better in each.
QUALITIES = frozenset(
    _spellings(
        "faithfulness groundedness relevance relevancy correctness coherence fluency helpfulness factuality "
        "completeness conciseness harmlessness judge bertscore meteor chrf"
    )
)
# The files in a folder of evaluations. The harness may name its results after --output_path.
_TIME = r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d"
HARNESS_FILE = re.compile(rf"(?:.*/)?(?:samples_(?P<task>[^/]+)|[^/]+)_(?P<time>{_TIME}(?:\.\d+)?)\.json(?(task)l)")
INSPECT_FILE = re.compile(rf".*\.eval(?:\.json)?|(?:.*/)?{_TIME}[^/]*_\w{{22}}\.json")
_OF_NAMES = frozenset(VERSION + MAYBE_VERSION + ID + MAYBE_ID) - {"epoch", "input"}


def holds_names(name: str) -> bool:
    """Whether this column's cells are versions or ids, among which 1.10 is not 1.1, and 007 is not 7."""
    return plain(name) in _OF_NAMES


def chosen_columns(options: FileOptions) -> dict[str, str]:
    roles = ("label", "prediction", "score", "split", "version", "id")
    return {role: name for role in roles if (name := getattr(options, f"{role}_column"))}


def is_example_name(name: str, options: FileOptions) -> bool:
    known = (*LABEL, *PREDICTION, *PROBABILITY, *PASS, *GRADE, *SPLIT, *VERSION, *ID, *MAYBE_ID)
    # A row of cells such as True, True must not pass for the header.
    is_known = plain(name) in known and plain(name) not in ("true", "y")
    return is_known or name.strip() in chosen_columns(options).values()


def may_be_examples(names: Iterable[str], options: FileOptions) -> bool:
    """What the header alone can tell. A log has a counter beside its scores, or scores that name their side."""
    names = list(names)
    if chosen := chosen_columns(options):
        return chosen.keys() != {"version"} or not _lists_seeds(names)
    spelled, parts = set(map(plain, names)), {word for name in names for word in words(name)}
    if options.validation_column:
        # Its cells tell whether it marks each example as passed or failed.
        return not _has_counter(names)
    if any(meaning_of(name).side and meaning_of(name).metric for name in names):
        return False
    predicts = not spelled.isdisjoint(PREDICTION + PROBABILITY) or not parts.isdisjoint(PREDICTS | OF_A_CLASS)
    is_graded = not spelled.isdisjoint(GRADE + ID + MAYBE_ID) or not parts.isdisjoint(SCORES)
    return (
        (predicts and not spelled.isdisjoint(LABEL))
        or not spelled.isdisjoint(PASS)
        or names_a_prediction(names)
        or (is_graded and not _has_counter(names) and not any(map(_is_sided_score, names)))
    )


def _lists_seeds(names: Collection[str]) -> bool:
    """Whether each row is the score of a whole fit."""
    has_examples = not set(map(plain, names)).isdisjoint(ID + MAYBE_ID + PASS + LABEL + SPLIT)
    is_scored = any(meaning_of(name).metric for name in names)
    return is_scored and any(map(names_seeds, names)) and not (_has_counter(names) or has_examples)


def names_a_prediction(names: Collection[str]) -> bool:
    """Whether the table can only be meant as one of examples, even if it lacks a column."""
    return not _has_counter(names) and any(
        plain(name) in ("ytrue", "ypred", "prediction", "predicted") for name in names
    )


def _has_counter(names: Iterable[str]) -> bool:
    return any(counter_kind(name) in ("epoch", "step") for name in names)


def _is_sided_score(name: str) -> bool:
    return bool(meaning_of(name).side) and "score" in words(name)
