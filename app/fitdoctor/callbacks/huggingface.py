"""The Hugging Face Trainer, and those that are built on it, such as TRL's."""

from typing import Any

from transformers import TrainerCallback

from fitdoctor.callbacks.base import Watching


class HuggingFaceCallback(Watching, TrainerCallback):
    _is_training = False

    def on_train_begin(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        self._is_training = True
        with self.watch.lookout.harmless():
            known = {"planned_steps": state.max_steps, "restores_best": args.load_best_model_at_end}
            known |= {"adapter": True} if getattr(model, "peft_config", None) else {}
            self.begin("huggingface", args.to_dict(), x_column="step", **known)
            # A resumed run brings its past.
            for row in state.log_history:
                self.watch.keep(row)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        # The closing summary is no point of the curve, and nor is an evaluation after it.
        if self._is_training and "train_runtime" not in (logs or {}) and self.watch.log(logs, step=state.global_step):
            control.should_training_stop = True

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._is_training = False
        self.finish()
