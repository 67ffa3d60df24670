"""The fixed words in the cells of an evaluation's tables."""

# In the `selector` column, beside the selectors' own names.
ALL_FEATURES, COVARIATES = "all-features", "covariates"
# In the `model` column, which also has the two above.
SIGNATURE, WITH_COVARIATES = "signature", "signature-and-covariates"

# In the `protocol` column.
NESTED, SHUFFLED, EXTERNAL, SELECT_FIRST = "nested", "shuffled", "external", "select-first"
# These protocols have no rows in the table of folds.
INNER, ONE_COHORT, LEARNING_CURVE, TIMING = "inner", "one-cohort", "learning-curve", "timing"

# In the `measure` column.
BRIER, BRIER_OF_BASE_RATE, CALIBRATION_SLOPE = "brier", "brier-of-base-rate", "calibration-slope"
AVERAGE_PRECISION, SENSITIVITY, SPECIFICITY = "average-precision", "sensitivity", "specificity"
ADDED_VALUE = "added-value"
