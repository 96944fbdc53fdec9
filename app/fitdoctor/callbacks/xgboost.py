"""XGBoost's train and cv, and its scikit-learn estimators."""

import inspect
from typing import Any

from xgboost import collective
from xgboost.callback import TrainingCallback

from fitdoctor.callbacks.base import Watching
from fitdoctor.watching.loop import Watch


class _Watch(Watch):
    def _is_first(self) -> bool:
        return bool(collective.get_rank() == 0)

    def _agreed(self, stop: bool) -> bool:
        return bool(collective.broadcast(stop, 0)) if collective.is_distributed() else stop


class XGBoostCallback(Watching, TrainingCallback):
    watch_type = _Watch
    _start = 0

    def before_training(self, model: Any) -> Any:
        with self.watch.lookout.harmless():
            # XGBoost tells a callback nothing of its plan, so that is read from the call of train or cv.
            frame = inspect.currentframe()
            while frame and "num_boost_round" not in frame.f_code.co_varnames:
                frame = frame.f_back
            call = frame.f_locals if frame else {}
            rounds = call.get("num_boost_round")
            # The folds of cv start from nothing, and may have no count.
            self._start = 0 if hasattr(model, "cvfolds") else model.num_boosted_rounds()
            settings = {**dict(call.get("params") or {}), "n_estimators": rounds}
            plan = rounds and self._start + rounds - 1
            self.begin("xgboost", settings, planned_steps=plan or None, model_family="gradient_boosting")
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        last = {f"{name}/{metric}": past[-1] for name, own in evals_log.items() for metric, past in own.items()}
        # cv gives a mean and a deviation.
        scores = {name: score[0] if isinstance(score, tuple) else score for name, score in last.items()}
        if not self.watch.log(scores, round=self._start + epoch):
            return False
        # As XGBoost's own early stopping does. cv needs a best round before after_training is called.
        model.set_attr(best_iteration=str(self._start + epoch))
        with self.watch.lookout.harmless():
            keep = diagnosis.keep if (diagnosis := self.finish()) else None
            if keep := collective.broadcast(keep, 0) if collective.is_distributed() else keep:
                model.set_attr(best_iteration=str(keep.x), best_score=str(keep.validation))
        return True

    def after_training(self, model: Any) -> Any:
        if not self.diagnosis:
            self.finish()
        return model
