"""What watching costs: its share of a small real run, and a look early and late in a long one.

Run `python benchmarks/watch.py`. Times are of the processor, so that a busy machine changes them little.
"""

import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import fitdoctor

EPOCHS, STEPS = 300, 1_000_000


def timed(work, *arguments, **named):
    start = time.thread_time()
    work(*arguments, **named)
    return time.thread_time() - start


def real_run():
    x, y = load_digits(return_X_y=True)
    model, start = MLPClassifier((512, 256), batch_size=32, learning_rate_init=1e-5, random_state=0), time.thread_time()
    watch = fitdoctor.Watch(planned_steps=EPOCHS)
    loading, logging = time.thread_time() - start, 0.0
    for epoch in range(1, EPOCHS + 1):
        model.partial_fit(x[:1400] / 16, y[:1400], classes=range(10))
        held_out = log_loss(y[1400:], model.predict_proba(x[1400:] / 16))
        logging += timed(watch.log, epoch=epoch, loss=model.loss_, val_loss=held_out)
    own, whole = loading + logging + timed(watch.finish), time.thread_time() - start
    print(f"A network on the digits, {EPOCHS} epochs: {own:.2f} s of {whole:.1f} s, or {own / whole:.2%}")
    print(f"Of that, loading fitdoctor: {loading:.2f} s")


def long_run():
    # Imported late, so that the real run pays for loading.
    from fitdoctor.readers import read_log
    from fitdoctor.watching.console import Console
    from fitdoctor.watching.endings import judge

    watch, console, options = fitdoctor.Watch(), Console(), fitdoctor.FileOptions()
    noise, logging, printing = np.random.default_rng(0).normal(0, 0.01, STEPS + 1).tolist(), 0.0, 0.0
    for step in range(1, STEPS + 1):
        loss = 0.3 + 2 * step**-0.3 + noise[step]
        logging += timed(watch.log, step=step, loss=loss, val_loss=loss + 0.03)
        printing += timed(console.add, 1, f"step {step} loss: {loss:.4f} val_loss: {loss + 0.03:.4f}\n".encode())
        if step in (1_000, STEPS):
            rows = min(timed(lambda: judge(watch._logs(), options)) for _ in range(9))
            text = min(timed(lambda: judge(read_log(console.thinned(), options), options)) for _ in range(9))
            print(f"A look at step {step:,}: {rows * 1e3:.1f} ms in a loop, {text * 1e3:.1f} ms at printed lines")
    print(f"Keeping a point: {logging / STEPS * 1e6:.0f} µs in a loop, {printing / STEPS * 1e6:.0f} µs for a line")


if __name__ == "__main__":
    with threadpool_limits(1):
        real_run()
        long_run()
