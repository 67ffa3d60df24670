"""The sizes past which input is refused at once."""

from q2_featsel.errors import InputError

MAX_SAMPLES = 1_000_000
MAX_FEATURES = 20_000_000
MAX_NONZEROS = 500_000_000
MAX_CLASSES = 100
MAX_COHORTS = 100
MAX_BINS = 256
MAX_BOOTSTRAPS = 10_000
MAX_PERMUTATIONS = 99_999
MAX_TUNING_FOLDS = 100
LEAST_L1_RATIO = 0.001
MAX_COVARIATE_TERMS = 1_000
# NPFS and stability double their picks per bootstrap from 15 up to this.
MAX_ADAPTIVE_PICKS = 960
# Entries in one work array of a greedy search: joint counts, or picks by samples.
MAX_SEARCH_CELLS = 250_000_000
# Samples times permutations times contrasts, which the two-part test holds at once: 2 GB.
MAX_PERMUTED_VALUES = 500_000_000


def check_size(what: str, size: int, limit: int, remedy: str) -> None:
    if size > limit:
        raise InputError(f"There are {size:,} {what}, and the limit is {limit:,}. {remedy}")


def check_table_size(samples: int, features: int, nonzeros: int) -> None:
    check_size("samples", samples, MAX_SAMPLES, "Analyse a subset of them.")
    remedy = "Filter out rare features, or collapse the table to a higher rank."
    check_size("features", features, MAX_FEATURES, remedy)
    check_size("non-zero values in the table", nonzeros, MAX_NONZEROS, remedy)
