"""scikit-learn's cv_results_. Its rows are candidates, not moments in time."""

from fitdoctor.readers.table import Table

_MEND = "Run the search with return_train_score=True."


def adapt(table: Table) -> bool:
    names = {name.lower(): name for name in table.columns}
    if not any(name.startswith("mean_test_") for name in names):
        return False
    parameters = [names[name] for name in names if name.startswith("param_")]
    parameters = parameters or [names[name] for name in names if name == "params" or name.startswith("params/")]
    if not (parameters or any(name.startswith("rank_test_") for name in names)):
        return False
    table.recognise("scikit-learn", mend=_MEND)
    table.parameters = parameters
    if "n_resources" in names and "iter" in names:
        _keep_last_round(table, names["iter"])
    return True


def _keep_last_round(table: Table, name: str) -> None:
    """A halving search fits its early rounds on less data, so their scores cannot be compared with the last one's."""
    rounds = table.columns[name].numeric()
    if len(rounds) == table.length:
        table.keep_rows(rounds.numbers == rounds.numbers[-1])
        table.repairs.append("Kept only the last round of the halving search.")
