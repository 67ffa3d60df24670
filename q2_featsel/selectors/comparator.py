"""What the Fizzy paper's two comparators share: they know no study design."""

import numpy as np

from q2_featsel.errors import InputError
from q2_featsel.selectors.base import Selector
from q2_featsel.selectors.problem import Problem


class Comparator(Selector):
    def _refuse_design(self, problem: Problem) -> None:
        if problem.design.groups is not None or problem.design.sources:
            raise InputError(
                f"{type(self).__name__} takes no groups, covariates or cohorts: the method "
                "treats every sample as independent. Use NPFS or a linear selector, which do."
            )


def dense_columns(problem: Problem, columns: np.ndarray | slice) -> np.ndarray:
    dense = problem.values[:, columns].toarray()
    return dense if problem.offset is None else dense - problem.offset[:, None]
