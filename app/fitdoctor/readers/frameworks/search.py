"""scikit-learn's cv_results_, whose rows are candidates, and the scores of cross_validate."""

import re

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.table import Table
from fitdoctor.schemas import numerals
from fitdoctor.schemas.codes import ModelFamily
from fitdoctor.schemas.omissions import Omission
from fitdoctor.schemas.quoting import listed

# Parameters that give away a model for which a wide gap is normal. The first that matches decides.
_SIGNS: dict[ModelFamily, str] = {
    "neural_network": "hidden_layer_sizes",
    "gradient_boosting": "learning_rate|subsample|num_leaves|min_child_weight|colsample_bytree",
    "random_forest": "n_estimators",
    "nearest_neighbors": "n_neighbors",
}


def adapt(table: Table) -> bool:
    names = {name.lower().replace(" ", "_"): name for name in table.columns}
    is_search = any(name.startswith("mean_test_") for name in names)
    if is_search or {"fit_time", "score_time"} <= names.keys():
        _restore_signs(table)
    if not is_search:
        return False
    parameters = [names[name] for name in names if name.startswith("param_")]
    parameters = parameters or [names[name] for name in names if name == "params" or name.startswith("params/")]
    if not (parameters or any(name.startswith("rank_test_") for name in names)):
        return False
    family = next((name for name, sign in _SIGNS.items() if re.search(sign, " ".join(names))), None)
    if family:
        table.repairs.append(f"Took the model_family for {family}, going by the parameters; set it if that is wrong.")
    table.recognise("scikit-learn")
    table.parameters, table.family = parameters, family
    if "n_resources" in names and "iter" in names:
        _keep_last_round(table, names["iter"])
    return True


def _restore_signs(table: Table) -> None:
    """A scorer is always maximised, so one that is named as a loss and lies below 0 was negated."""
    losses = [c for c in table.scores() if c.meaning.metric and not c.meaning.metric.higher_is_better]
    negated = {column.meaning.quantity: column.meaning.label for column in losses if (column.numbers < 0).any()}
    for column in losses:
        if column.meaning.quantity in negated:
            column.numbers = 0.0 - column.numbers
    if negated:
        table.repairs.append(f"Turned the sign of {listed(negated.values())}, as scikit-learn negates a loss.")


def _keep_last_round(table: Table, name: str) -> None:
    """A halving search fits its early rounds on less data, so their scores cannot be compared with the last one's."""
    rounds = table.columns[name].numeric().numbers
    if len(rounds) == table.length > 0:
        table.keep_rows(is_last := rounds == rounds.max())
        dropped = int((rounds == rounds.min()).sum() - is_last.sum())
        table.repairs.append("Kept only the last round of the halving search.")
        if dropped > 0:
            why = f"Left out {numerals.count(dropped, 'candidate')} that an earlier round dropped."
            table.repairs.append(Omission("trials", dropped, why))


FRAMEWORK = Framework(FrameworkOrder.PARTICULAR, adapt)
