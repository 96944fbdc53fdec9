from fitdoctor.diagnosis import diagnose
from fitdoctor.schemas.errors import validate
from fitdoctor.schemas.observations import OBSERVATIONS


def ask(kind, **fields):
    return diagnose(validate(OBSERVATIONS[kind], fields))


def scores(train, validation, best_possible=None, metric="error_rate", **fields):
    return ask("metrics", metric=metric, train=train, validation=validation, best_possible=best_possible, **fields)


def codes(items):
    return [item.code for item in items]
