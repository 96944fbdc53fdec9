"""scikit-learn's cv_results_. Its rows are candidates, not moments in time."""

import re

from fitdoctor.readers.frameworks import Framework, FrameworkOrder
from fitdoctor.readers.table import Table
from fitdoctor.schemas.codes import ModelFamily

# Parameters that give away a model for which a wide gap is normal. The first that matches decides.
_SIGNS: dict[ModelFamily, str] = {
    "neural_network": "hidden_layer_sizes",
    "gradient_boosting": "learning_rate|subsample|num_leaves|min_child_weight|colsample_bytree",
    "random_forest": "n_estimators",
    "nearest_neighbors": "n_neighbors",
}


def adapt(table: Table) -> bool:
    names = {name.lower().replace(" ", "_"): name for name in table.columns}
    if not any(name.startswith("mean_test_") for name in names):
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


def _keep_last_round(table: Table, name: str) -> None:
    """A halving search fits its early rounds on less data, so their scores cannot be compared with the last one's."""
    rounds = table.columns[name].numeric()
    if len(rounds) == table.length:
        table.keep_rows(rounds.numbers == rounds.numbers[-1])
        table.repairs.append("Kept only the last round of the halving search.")


FRAMEWORK = Framework(FrameworkOrder.PARTICULAR, adapt)
