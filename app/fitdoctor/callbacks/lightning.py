"""Lightning, under either of its names."""

import math
import sys
from typing import Any

from fitdoctor.callbacks.base import Watching
from fitdoctor.schemas.setting_names import role_of

# Each name has its own classes, and its Trainer takes only those.
if "pytorch_lightning" in sys.modules and "lightning" not in sys.modules:
    from pytorch_lightning import Callback
else:
    from lightning.pytorch import Callback


class LightningCallback(Watching, Callback):
    def on_train_start(self, trainer: Any, module: Any) -> None:
        self._seen: dict[str, Any] = {}
        with self.watch.lookout.harmless():
            # Where a module steps its own optimizers, global_step need not count batches.
            plan = trainer.estimated_stepping_batches if module.automatic_optimization else trainer.max_steps
            rate = trainer.optimizers[0].defaults.get("lr") if trainer.optimizers else None
            settings = {"max_epochs": trainer.max_epochs, "precision": trainer.precision, **module.hparams}
            settings |= {} if "rate" in map(role_of, settings) else {"learning_rate": rate}
            self.begin("lightning", settings, x_column="step", planned_steps=plan if 0 < plan < math.inf else None)

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, index: int) -> None:
        # As often as Lightning logs, since reading a tensor waits for the GPU.
        if trainer.log_every_n_steps and (index + 1) % trainer.log_every_n_steps == 0:
            self._log(trainer)

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._log(trainer)

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        self._log(trainer)

    def on_train_end(self, trainer: Any, module: Any) -> None:
        self.finish()

    def _log(self, trainer: Any) -> None:
        # These hold each metric's last value, however old. One logged by step and by epoch is there three times.
        metrics = dict(trainer.callback_metrics)
        new = {k: v for k, v in metrics.items() if v is not self._seen.get(k) and f"{k}_step" not in metrics}
        self._seen = metrics
        if self.watch.log(new, step=trainer.global_step):
            trainer.should_stop = True
