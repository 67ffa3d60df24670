"""The rounds of iterated screening: to a tuned model, or on to a given size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from q2_featsel.runtime import map_threads, progress
from q2_featsel.selectors.linear.path import Model, Paths
from q2_featsel.selectors.linear.scores import best_first
from q2_featsel.selectors.linear.screening import GRID, Screen
from q2_featsel.selectors.linear.task import Task, by_size

EBIC_GAMMA = 0.75
MAX_ROUNDS = 10
N_FOLDS = 10
PATIENCE = 10  # A path ends this many features past its best model.
SIZES_TRIED = 3  # Models with up to this many features more or fewer than the best are tried too.
# While growing, the lambda as a share of the one at which the added features would enter.
PRUNING_SHARE = 0.02


@dataclass
class Round:
    model: Paths
    features: np.ndarray  # Best first.
    criterion: float
    # The first rounds may lack a feature that matters only beside others, so give no signature.
    gives_signature: bool = False


def _better(best: Round, model: Paths, criterion: float) -> Round:
    features = model.features
    if criterion >= best.criterion or not len(features):
        return best
    return Round(model, by_size(features, model.coefficients(features))[0], criterion)


class Search:
    def __init__(self, task: Task, penalty: str, tune: str) -> None:
        self.task, self.matrix, self.tune = task, task.matrix, tune
        model = Model(task.loss, 1, penalty, task.loss.ridge)
        self.screen = Screen(task.weighted(), task.targets, model)
        self.fold_screens: list[tuple[Screen, np.ndarray]] = []
        if tune == "cv":
            folds = task.folds(N_FOLDS)
            for fold in np.unique(folds):
                screen = Screen(task.weighted(folds != fold), task.targets, model)
                held_out = self.screen.weighted.weights[: len(folds)] * (folds == fold)
                self.fold_screens.append((screen, held_out))

    @property
    def converged(self) -> bool:
        return self.screen.converged and all(screen.converged for screen, _ in self.fold_screens)

    def usual_size(self, growing: bool) -> int:
        """The size of the screen or, when growing, of the first round."""
        n = self.matrix.n_samples
        if growing:
            return min(10, max(2, n // 5))
        usual = int(n / np.log(n) / self.task.loss.screen_divisor)
        return max(usual, 3, min(10, n // 5))

    def marginal_order(self, count: int) -> np.ndarray:
        return best_first(self.screen.gains(self.screen.nulls), min(count, self.matrix.n_features))

    def tuned(self, screen_size: int, iterative: bool) -> list[Round]:
        """Screen and refit until the set is full or a round brings no better model."""
        first = max(1, 2 * screen_size // 3) if iterative else screen_size
        rounds = [self._best_model(self.screen.best_additions(self.screen.nulls, first))]
        while iterative and len(rounds) < MAX_ROUNDS and len(rounds[-1].features) < screen_size:
            last = rounds[-1]
            progress(f"Round {len(rounds)}: {len(last.features):,} features")
            given = self.screen.unpenalised(last.features, last.model)
            added = self.screen.best_additions(given, screen_size - len(last.features))
            new = self._best_model(np.concatenate([last.features, added]))
            recurs = any(set(new.features) == set(old.features) for old in rounds)
            if recurs or new.criterion >= last.criterion:
                break
            rounds.append(new)
        return rounds

    def grown(self, size: int, wanted: int) -> list[Round]:
        """Ever larger unpenalised models, from `size` features to `wanted`, as the samples allow.

        Pruning by a criterion would throw out a feature before the one that it needs has come,
        so only those leave that a very weak penalty removes. The rounds do not depend on
        `wanted`, so one search serves all smaller sizes too.
        """
        matrix, screen = self.matrix, self.screen
        most = max(1, min(matrix.n_features, matrix.n_samples - matrix.n_free - 2))
        least = min(2 * size - 1, most)
        rounds: list[Round] = []
        model = screen.nulls
        while True:
            size = min(size, most)
            inside = model.features
            added = screen.best_additions(model, size - len(inside))
            features = np.concatenate([inside, added])
            lambda_ = PRUNING_SHARE * screen.entry_lambda(added, model)
            model = screen.unpenalised(features, model)
            ranking = screen.ranking(features, model)
            rounds.append(Round(model, ranking, self._information_criterion(model), size >= least))
            if size >= max(least, min(wanted, most)):
                return rounds
            progress(f"Round {len(rounds)}: {size:,} features")
            model = screen.pruned(model, lambda_)
            model = screen.unpenalised(model.features, model)
            size += max(3, size // 6)

    def _best_model(self, candidates: np.ndarray) -> Round:
        """The best penalised model of these features that has at least one of them."""
        lambdas = self.screen.entry_lambda(candidates, self.screen.nulls) * GRID
        losses = self._cross_validated(candidates, lambdas) if self.tune == "cv" else None
        best = Round(self.screen.nulls, candidates[:0], np.inf)
        for index, model in enumerate(self.screen.penalised(candidates, lambdas)):
            criterion = (
                self._information_criterion(model) if losses is None else float(losses[index])
            )
            best, pool = _better(best, model, criterion), model.features
            if len(pool) > 2 * len(best.features) + PATIENCE:
                break
        if losses is None and self.screen.model.penalty != "lasso" and len(pool):
            pool = candidates if len(candidates) <= len(pool) + PATIENCE else pool
            for model in self._thinned_out(pool, len(best.features)):
                best = _better(best, model, self._information_criterion(model))
        return best

    def _thinned_out(self, pool: np.ndarray, size: int) -> Iterator[Paths]:
        """Solutions of about this size, reached by thinning out the unpenalised model.

        A concave penalty has many optima, and a path from the empty model often misses the best.
        """
        screen = self.screen
        ranking = screen.ranking(pool, screen.unpenalised(pool))
        for count in range(max(1, size - SIZES_TRIED), min(size + SIZES_TRIED, len(pool)) + 1):
            model = screen.unpenalised(ranking[:count])
            # The weakest penalty that keeps the others out.
            yield screen.pruned(model, screen.entry_lambda(ranking[count:], model))

    def _information_criterion(self, model: Paths) -> float:
        """The deviance plus a price for each coefficient, and under EBIC for the search too."""
        n, p = self.matrix.n_samples, self.matrix.n_features
        sizes = np.bincount(model.working.paths, model.active)
        totals = self.task.loss.deviances(model.losses, model.null.losses[0], n)
        totals += sizes * (2 if self.tune == "aic" else np.log(n))
        if self.tune in ("ebic", "cv"):
            ways = gammaln(p + 1) - gammaln(sizes + 1) - gammaln(p - sizes + 1)
            totals += 2 * EBIC_GAMMA * ways
        return float(totals.sum())

    def _cross_validated(self, candidates: np.ndarray, lambdas: np.ndarray) -> np.ndarray:
        def losses(fold: tuple[Screen, np.ndarray]) -> list[float]:
            screen, held_out = fold
            return [
                float(model.held_out_loss(model.predictions, held_out))
                for model in screen.penalised(candidates, lambdas)
            ]

        sums = map_threads(losses, self.fold_screens, self.task.problem.n_jobs)
        return np.sum(sums, axis=0)
