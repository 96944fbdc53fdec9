"""How large a decomposition may be."""

# Of one core, as estimated. Four cores finish this within a job's default time limit.
MAX_WORK_SECONDS = 4 * 3_600
# Values times test points. Each group of trials stores this many means.
MAX_PREDICTIONS_PER_TRIAL = 4_000_000
# What a computing process holds at once, in numbers of 8 bytes.
MAX_WORKING_NUMBERS = 250_000_000
