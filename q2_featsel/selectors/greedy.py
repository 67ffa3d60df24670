"""The information criteria by name, and the greedy search that they share."""

import numpy as np

from q2_featsel import limits
from q2_featsel.kernels import information as kernels
from q2_featsel.preprocessing.binning import bin_table, with_planes
from q2_featsel.runtime import checkpoint, progress
from q2_featsel.selectors.problem import Picks, Problem
from q2_featsel.selectors.specs.information import InformationSettings
from q2_featsel.stats.resampling import group_weights

# Each criterion's kernel, and its fixed (beta, gamma). MIM needs only the first step of any.
CRITERIA: dict[str, tuple[int, tuple[float, float] | None]] = {
    "mim": (kernels.MRMR, None),
    "mrmr": (kernels.MRMR, None),
    "mrmr-quotient": (kernels.QUOTIENT, None),
    "jmi": (kernels.JMI, None),
    "cmim": (kernels.CMIM, None),
    "cife": (kernels.BETA_GAMMA, (1, 1)),
    "icap": (kernels.ICAP, None),
    "condmi": (kernels.CONDMI, None),
    "condred": (kernels.BETA_GAMMA, (0, 1)),
    "mifs": (kernels.BETA_GAMMA, (1, 0)),
    "disr": (kernels.DISR, None),
    "jmim": (kernels.JMIM, None),
    "njmim": (kernels.NJMIM, None),
    "beta-gamma": (kernels.BETA_GAMMA, None),
}
# About a third of a second of counting between chances to stop.
_ENTRIES_AT_ONCE = 100_000_000
_MOST_FIELD_WORDS = 10_000_000
_PADDING = 256


class GreedySearch:
    """A problem cut into levels, to be searched any number of times, from any thread."""

    def __init__(self, problem: Problem, settings: InformationSettings, criterion: str) -> None:
        self.criterion = criterion
        self.kernel, fixed = CRITERIA[criterion]
        self.beta, self.gamma = map(float, fixed or (settings.beta, settings.gamma))
        self.strata = problem.design.strata
        self.table = bin_table(
            *(problem.table, problem.offset, settings.binning, settings.bins),
            *(problem.feature_ids, self.strata),
            # Sorted by size, features are counted faster, as branches are easier to predict. MIM
            # and CMIM make too few passes to repay the sorting.
            commonest_first=self.criterion not in ("mim", "cmim"),
        )
        self.classes = problem.outcome.nameless().levels(settings.bins).astype(np.int32)
        self.n_samples, self.n_features = problem.table.shape
        relative = group_weights(problem.design)
        # Counts must be whole numbers.
        self._group_weights = (
            1 if relative is None else np.rint(2 * relative / relative.min()).astype(np.int32)
        )
        self._logs = _fixed_point_logs(self.n_samples)

    def run(
        self,
        n_picks: int,
        weights: np.ndarray | None = None,
        permutations: np.ndarray | None = None,
        tie_seed: int = -1,
    ) -> Picks:
        """The best (feature, outcome) pairs in order; fewer once nothing informative is left.

        Outcome r is the real one taken at `permutations[r]`. Ties go to the first feature, or
        with a `tie_seed` at random.
        """
        if weights is not None and permutations is not None and len(permutations) > 1:
            # Unweighted, a permutation that splits the large groups evenly beats any real marker.
            weights = weights * self._group_weights
        table, samples = self.table, self._samples(weights, permutations)
        if weights is None and permutations is None and self.criterion not in ("mim", "condmi"):
            table = with_planes(table, self.classes, samples.n_classes)
        n_outcomes = samples.classes.shape[1]
        n_picks = min(n_picks, self.n_features * n_outcomes)
        n_steps = 1 if self.criterion == "mim" else n_picks
        contexts, scratch = self._work_arrays(samples, n_steps, table.planes.shape)
        candidates = kernels.Candidates(
            entropy=np.empty(self.n_features),
            relevance=np.empty((self.n_features, n_outcomes)),
            partial=np.zeros((self.n_features, n_outcomes)),
            n_seen=np.zeros(self.n_features, np.int64),
            taken=np.zeros((self.n_features, n_outcomes), bool),
            ceiling=np.full(self.n_features, np.inf),
        )

        pairs, scores = np.empty(n_steps, np.int64), np.empty(n_steps)
        strata, step, exhausted = self.strata.astype(np.int64), 0, False
        while step < n_steps and not exhausted:
            checkpoint()
            if step and weights is None:
                progress(f"Picked {step:,} of {n_steps:,} features")
            step, exhausted = kernels.search(
                *(table, samples, contexts, candidates, scratch, strata),
                *(self.kernel, self.beta, self.gamma, tie_seed),
                *(step, _ENTRIES_AT_ONCE // (1 + samples.width // 16), pairs, scores),
            )
        pairs, scores = pairs[:step], scores[:step]
        if self.criterion == "mim":
            pairs = _largest(candidates.relevance.ravel(), n_picks, tie_seed)
            scores = candidates.relevance.ravel()[pairs]
        relevance = np.empty(self.n_features)
        relevance[table.columns] = candidates.relevance[:, 0]
        return Picks(table.columns[pairs // n_outcomes], pairs % n_outcomes, scores, relevance)

    def _samples(
        self, weights: np.ndarray | None, permutations: np.ndarray | None
    ) -> kernels.Samples:
        weights = np.ones(self.n_samples, np.int32) if weights is None else weights
        classes = self.classes[:, None] if permutations is None else self.classes[permutations.T]
        n_classes, n_outcomes = max(2, int(self.classes.max()) + 1), classes.shape[1]
        width, lanes = n_classes, np.zeros((0, 0), np.int32)
        if n_outcomes > 1:
            width = -(-n_classes * n_outcomes // kernels.VECTOR) * kernels.VECTOR
            lanes = _aligned_zeros(self.n_samples * width, np.int32).reshape(-1, width)
            own_lanes = classes * n_outcomes + np.arange(n_outcomes)
            np.put_along_axis(lanes, own_lanes, weights[:, None], axis=1)
        total = int(weights.sum())
        logs = self._logs if total == self.n_samples else _fixed_point_logs(total)
        return kernels.Samples(
            weights, np.ascontiguousarray(classes), lanes.ravel(), n_classes, width, *logs
        )

    def _work_arrays(
        self, samples: kernels.Samples, n_steps: int, planes_shape: tuple[int, ...]
    ) -> tuple[kernels.Contexts, kernels.Scratch]:
        n_levels = max(2, int(self.table.n_levels.max() + 1) // 2 * 2)
        n_contexts, n_strata = n_steps, int(self.strata.max()) + 1
        if self.criterion == "condmi":
            n_contexts, n_strata = 2, self.n_samples
        n_marks = n_strata * (n_levels + 1)
        n_strata = min(n_marks, self.n_samples) if n_steps > 1 else n_strata
        stride = n_strata * samples.width
        limits.check_size(
            "entries in the search's work arrays",
            max(n_contexts * max(self.n_samples, stride), n_levels * stride),
            limits.MAX_SEARCH_CELLS,
            "Ask for fewer features, bins or classes, or use the criterion 'mim'.",
        )
        n_masks = min(n_strata, kernels.MOST_MASKS) if planes_shape[0] else 0
        n_outcomes = samples.classes.shape[1]
        has_fields = n_outcomes == 1 and n_contexts * self.n_samples <= _MOST_FIELD_WORDS
        contexts = kernels.Contexts(
            n_strata=np.empty(n_contexts, np.int64),
            places=np.empty((n_contexts, self.n_samples), np.int32),
            margins=np.empty((n_contexts, stride), np.int32),
            masks=np.empty((n_contexts, n_masks, planes_shape[1]), np.uint64),
            in_field=np.empty((n_contexts, self.n_samples * has_fields), np.uint64),
            field_bits=np.empty(n_contexts, np.int64),
            run_length=np.empty(n_contexts, np.int64),
            outcome_entropy=np.empty((n_contexts, n_outcomes)),
            joint_entropy=np.empty((n_contexts, n_outcomes)),
        )
        scratch = kernels.Scratch(
            counts=_aligned_zeros(n_levels * stride, np.int32),
            touched=_aligned_zeros(n_strata + 1, np.int64),
            marks=_aligned_zeros(n_marks, np.int32),
            given_outcome=_aligned_zeros(n_outcomes, np.int64),
        )
        return contexts, scratch


def _aligned_zeros(size: int, dtype: type) -> np.ndarray:
    """Zeros on cache lines of their own: no vector straddles two, and no thread shares one."""
    length = size * np.dtype(dtype).itemsize
    room = np.zeros(length + 3 * _PADDING, np.uint8)
    start = _PADDING + -room.ctypes.data % _PADDING
    return room[start : start + length].view(dtype)


def _fixed_point_logs(total: int) -> tuple[np.ndarray, float]:
    """n log2 n for n up to the total weight, and the entropy in bits that one unit stands for."""
    n = np.arange(total + 1)
    n_log_n = n * np.log2(np.maximum(n, 1))
    scale = 2.0 ** (58 - np.ceil(np.log2(n_log_n[-1] + 1)))
    return np.rint(n_log_n * scale).astype(np.int64), float(1 / (scale * total))


def _largest(scores: np.ndarray, n_picks: int, tie_seed: int) -> np.ndarray:
    """Positions of the largest positive scores, best first."""
    cutoff = np.partition(scores, len(scores) - n_picks)[len(scores) - n_picks]
    best = np.flatnonzero(scores > max(cutoff - kernels.TOLERANCE, kernels.TOLERANCE))
    best = best[np.argsort(-scores[best], kind="stable")]
    tie_groups = np.cumsum(np.diff(scores[best], prepend=np.inf) < -kernels.TOLERANCE)
    keys = best if tie_seed < 0 else np.random.default_rng(tie_seed).random(len(best))
    return best[np.lexsort((keys, tie_groups))[:n_picks]]
