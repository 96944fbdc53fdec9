"""The metrics that are known by name. Each one's direction and range is declared here and nowhere else."""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache


@dataclass(frozen=True)
class Metric:
    name: str
    higher_is_better: bool
    perfect: float | None = None
    """The best score that exists, where there is one."""
    worst: float | None = None
    """The worst score that exists, where there is one."""
    is_rate: bool = False
    """Written as a fraction or in percent."""
    counts_answers: bool = False
    """The share of answers that are right, or wrong."""
    chance: float | None = None
    """What a model that has learned nothing scores at best, on any task."""
    spread: float = 1.0
    """For an unbounded error: one row's standard deviation over the mean, which sets the sampling noise."""


def _rate(name: str, chance: float | None = 0.0, worst: float | None = 0.0) -> Metric:
    return Metric(name, higher_is_better=True, perfect=1.0, worst=worst, is_rate=True, chance=chance)


def _loss(name: str, spread: float = 1.0) -> Metric:
    return Metric(name, higher_is_better=False, perfect=0.0, spread=spread)


# Spreads are those of Gaussian residuals: squared ones, their root mean, and absolute ones.
_SQUARED, _ROOT, _ABSOLUTE = math.sqrt(2), math.sqrt(1 / 2), math.sqrt(math.pi / 2 - 1)

_CLUSTERING = ("completeness", "fowlkes_mallows", "homogeneity", "normalized_mutual_info", "rand", "v_measure")
_EXPLAINED = ("r2", "explained_variance", "d2_absolute_error", "d2_brier", "d2_log_loss", "d2_pinball", "d2_tweedie")

# Each metric with its other spellings, written without separators.
_SPELLINGS: dict[Metric, str] = {
    replace(
        _rate("accuracy"), counts_answers=True
    ): "acc top1 top1acc top1accuracy acc1 accuracy1 accuracytop1 binaryaccuracy "
    "categoricalaccuracy sparsecategoricalaccuracy multiclassaccuracy exactmatch em passrate",
    replace(_rate("top_k_accuracy"), counts_answers=True): "top5 top5acc top5accuracy acc5 accuracy5 accuracytop5 "
    "topkcategoricalaccuracy sparsetopkcategoricalaccuracy",
    replace(_loss("error_rate"), worst=1.0, is_rate=True, counts_answers=True, chance=1.0): "error err merror "
    "binaryerror multierror zerooneloss 01loss misclassification misclassificationrate classificationerror "
    "top1error top5error hammingloss",
    replace(_loss("wer"), is_rate=True, chance=1.0): "worderrorrate",
    replace(_loss("cer"), is_rate=True, chance=1.0): "charactererrorrate",
    _rate("balanced_accuracy"): "balancedacc",
    _rate("roc_auc", chance=0.5): "auc auroc aucroc rocaucovr rocaucovo",
    _rate("average_precision"): "ap prauc aucpr auprc prc",
    _rate("map"): "map5095 map05095 map595 meanaverageprecision",
    _rate("map50"): "map05 ap50",
    _rate("map75"): "map075 ap75",
    _rate("f1"): "fscore fmeasure fbeta",
    _rate("precision"): "prec",
    _rate("recall"): "sensitivity",
    _rate("specificity"): "",
    _rate("jaccard"): "iou miou meaniou",
    _rate("dice"): "dicecoef dicecoefficient",
    _rate("ndcg"): "",
    _rate("mrr"): "",
    _rate("expected_reciprocal_rank"): "",
    _rate("bleu"): "sacrebleu",
    _rate("rouge"): "rouge1 rouge2 rougel rougelsum",
    _rate("matthews_corrcoef", worst=-1.0): "mcc matthewscorrelation",
    _rate("cohen_kappa", worst=-1.0): "kappa qwk wkappa",
    _rate("pearson", worst=-1.0): "pearsonr",
    _rate("spearman", worst=-1.0): "spearmanr",
    _rate("adjusted_rand", worst=-1.0): "ari",
    _rate("adjusted_mutual_info", worst=-1.0): "ami",
    **{_rate(name): "" for name in _CLUSTERING},
    **{Metric(name, True, perfect=1.0, chance=0.0, spread=_SQUARED): "" for name in _EXPLAINED},
    Metric("mutual_info", higher_is_better=True): "",
    Metric("positive_likelihood_ratio", higher_is_better=True): "",
    Metric("psnr", higher_is_better=True): "",
    Metric("reward", higher_is_better=True): "",
    _loss("negative_likelihood_ratio"): "",
    _loss("loss"): "cost nll nllloss negativeloglikelihood poisson",
    _loss("log_loss", _SQUARED): "crossentropy ce celoss bce bceloss mlogloss binarylogloss multilogloss "
    "binarycrossentropy categoricalcrossentropy sparsecategoricalcrossentropy crossentropyloss",
    Metric("perplexity", higher_is_better=False, perfect=1.0, spread=_SQUARED): "ppl",
    _loss("bits_per_character"): "bpc",
    _loss("brier", _SQUARED): "brierscoreloss",
    _loss("hinge"): "hingeloss",
    _loss("huber"): "huberloss",
    _loss("mse", _SQUARED): "meansquarederror meansquareerror squarederror l2 mseloss",
    _loss("msle", _SQUARED): "meansquaredlogerror meansquaredlogarithmicerror",
    _loss("rmse", _ROOT): "rootmeansquarederror rootmeansquareerror l2root",
    _loss("rmsle", _ROOT): "rootmeansquaredlogerror rootmeansquaredlogarithmicerror",
    _loss("mae", _ABSOLUTE): "meanabsoluteerror absoluteerror l1 l1loss",
    _loss("median_absolute_error"): "medae",
    _loss("mape"): "meanabsolutepercentageerror",
    _loss("smape"): "",
    _loss("max_error"): "",
    _loss("mean_poisson_deviance", _SQUARED): "poissondeviance",
    _loss("mean_gamma_deviance", _SQUARED): "gammadeviance",
}

METRICS = tuple(_SPELLINGS)
_SEPARATORS = re.compile(r"[^a-z0-9]")


def _key(name: str) -> str:
    return _SEPARATORS.sub("", name.lower().replace("²", "2"))


_BY_KEY = {key: metric for metric, others in _SPELLINGS.items() for key in (_key(metric.name), *others.split())}
_BY_KEY["rsquared"] = _BY_KEY["r2"]
_AVERAGE = "(?:macro|micro|weighted|samples)"
_DECORATED = re.compile(rf"{_AVERAGE}?(.+?)(?:score)?{_AVERAGE}?(?:score)?")


@lru_cache(maxsize=256)
def find_metric(name: str) -> Metric | None:
    """The metric of this name, in any letter case and with any separators; `neg_` turns a loss around."""
    key = _key(name)
    if metric := _find_key(key):
        return metric
    loss = _find_key(re.sub("^neg(ative)?", "", key)) if key.startswith("neg") else None
    if loss is None or loss.higher_is_better or loss.perfect != 0:
        return None
    return Metric(f"neg_{loss.name}", higher_is_better=True, perfect=0.0, spread=loss.spread)


# The metrics of a floor under each loss, with their names in a sentence. The first is the loss itself.
FLOOR_METRICS: dict[str, dict[str, str]] = {
    "squared": {"mse": "mean squared error", "rmse": "RMSE", "r2": "R²", "mae": "mean absolute error"},
    "zero_one": {
        "error_rate": "error rate",
        "accuracy": "accuracy",
        "roc_auc": "AUC",
        "average_precision": "average precision",
        "f1": "F1",
        "f1_macro": "macro F1",
        "f1_weighted": "weighted F1",
        "log_loss": "log loss",
    },
}


def floor_name(name: str) -> str:
    """As a floor lists this metric: without neg_, but with its average, as f1_macro is far from f1 on a rare class."""
    metric, average = find_metric(name), re.search(_AVERAGE, _key(name))
    return metric.name.removeprefix("neg_") + (f"_{average[0]}" if average else "") if metric else name


_LOSSES_IN_WORDS = {
    "mse": "mean squared error",
    "rmse": "root mean squared error",
    "mae": "mean absolute error",
    "brier": "Brier score",
}


def loss_behind(name: str) -> str | None:
    """For a negated scorer, such as neg_mse, its loss in words."""
    if not name.startswith("neg_") or not (metric := find_metric(name)):
        return None
    loss = metric.name.removeprefix("neg_")
    return _LOSSES_IN_WORDS.get(loss, loss.replace("_", " ")) if metric.higher_is_better else None


def _find_key(key: str) -> Metric | None:
    stem = _DECORATED.fullmatch(key)
    return _BY_KEY.get(key) or (_BY_KEY.get(stem[1]) if stem else None)


# What training minimises. A change such as label smoothing moves these in a model that is as good as before.
_OBJECTIVES = ("loss", "log_loss", "perplexity")
_ERRORS = ("mse", "rmse", "mae")
_TASK_METRICS = ("accuracy", "error_rate", "wer", "balanced_accuracy", "roc_auc", "f1", "r2", "map", "map50")
_USUAL = (*_OBJECTIVES[:2], *_ERRORS, *_OBJECTIVES[2:], *_TASK_METRICS, "average_precision", "jaccard", "dice")
# One of these can be traded for another by moving a threshold, so a move in one alone shows little.
TRADED = ("precision", "recall", "specificity")


def is_loss(metric: Metric | None) -> bool:
    return metric is not None and metric.name in _OBJECTIVES + _ERRORS


def is_objective(metric: Metric) -> bool:
    return metric.name.removeprefix("neg_") in _OBJECTIVES


def rank_for_curve(metric: Metric) -> int:
    """Which of a run's metrics shows its course best, the lowest first: a loss turns before a rate does."""
    return _USUAL.index(metric.name) if metric.name in _USUAL else len(_USUAL)


def rank_for_checkpoint(metric: Metric) -> tuple[bool, ...]:
    """Whoever logs F1 or a correlation beside accuracy does so because accuracy misleads."""
    return *rank_for_task(metric), metric.name not in ("f1", "matthews_corrcoef", "map", "wer")


def rank_for_task(metric: Metric | None) -> tuple[bool, ...]:
    """Which of a run's metrics says whether its model is better, the lowest first. Ties keep their order."""
    if metric is None or is_objective(metric):
        return True, True, True
    return False, metric.name in TRADED, not metric.is_rate
