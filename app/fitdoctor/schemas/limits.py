"""How much a diagnosis request may hold. Each limit is well above what real runs produce."""

# Room for a million steps of four series at full float precision.
MAX_BODY_BYTES = 128 * 2**20
# Twice a million-step run that is evaluated at every step.
MAX_HISTORY_POINTS = 2_000_000
# Sizes of a learning curve or values of a sweep; a large random search has a few thousand.
MAX_CURVE_POINTS = 20_000
# Leave-one-out validation on a small table gives thousands of folds.
MAX_FOLDS = 20_000
MAX_RUNS = 1_000
# Further metrics, parts or sets of one history, or parameters of one search.
MAX_SERIES = 100
# The Trainer has some 150 arguments, and a model's configuration as many again.
MAX_SETTINGS = 1_000
MAX_BATCH_ITEMS = 10_000
MAX_FORECAST_SIZES = 100
# A grid search's label names every parameter of a pipeline.
MAX_NAME_LENGTH = 2_000
# Counts stay exact as floats.
MAX_COUNT = 10**15
# Squares and sums of scores stay finite. Inside a series, anything larger is a failed point.
MAX_MAGNITUDE = 1e100
