"""LightGBM's train and cv, and its scikit-learn estimators."""

from typing import Any

from lightgbm.callback import EarlyStopException

from fitdoctor.callbacks.base import Watching

# Each of these settings has several names.
_MACHINES, _BOOSTING = ("num_machines", "num_machine"), ("boosting", "boosting_type", "boost")


class LightGBMCallback(Watching):
    # After the scores are recorded, at 20, and before early stopping, at 30, ends the last round with an exception.
    order = 25

    def __call__(self, env: Any) -> None:
        results = env.evaluation_result_list or []
        if env.iteration == env.begin_iteration:
            with self.watch.lookout.harmless():
                self.begin("lightgbm", env.params, planned_steps=env.end_iteration, model_family="gradient_boosting")
                # Its machines have no way to agree, and one that stopped alone would leave the others waiting.
                self.watch.lookout.stops &= all(int(env.params.get(name, 1)) == 1 for name in _MACHINES)
        stop = self.watch.log(
            {f"{name}/{metric}": score for name, metric, score, *_ in results}, round=env.iteration + 1
        )
        if stop or env.iteration + 1 == env.end_iteration:
            self.finish()
        if stop:
            best = env.iteration
            # DART rescales earlier trees, so there is no going back.
            with self.watch.lookout.harmless():
                if self.diagnosis and self.diagnosis.keep and "dart" not in map(env.params.get, _BOOSTING):
                    row = next(row for _, row in self.watch.rows.items() if row["round"] == self.diagnosis.keep.x)
                    results = [(name, metric, row[f"{name}/{metric}"], *rest) for name, metric, _, *rest in results]
                    best = int(row["round"]) - 1
            raise EarlyStopException(best, results)
