"""Keras, with any backend."""

from typing import Any

from keras.callbacks import Callback

from fitdoctor.callbacks.base import Watching


class KerasCallback(Watching, Callback):
    def on_train_begin(self, logs: Any = None) -> None:
        with self.watch.lookout.harmless():
            optimizer, epochs = self.model.optimizer.get_config(), self.params["epochs"]
            settings = {"epochs": epochs, "optimizer": optimizer.get("name")}
            # A schedule is a dictionary of its own.
            settings |= {k: v for k in ("learning_rate", "weight_decay") if isinstance(v := optimizer.get(k), float)}
            self.begin("keras", settings, planned_steps=epochs, model_family="neural_network")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        # From 1, as Keras prints it.
        if self.watch.log(logs, epoch=epoch + 1):
            self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        self.finish()
