"""The model that `train` ships, as scikit-learn estimators."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from q2_featsel.errors import InputError
from q2_featsel.model.families import ModelOutput
from q2_featsel.model.model_file import model_from_json, model_to_json
from q2_featsel.model.new_samples import NewSamples, read_true_outcome
from q2_featsel.model.settings import SignatureSettings
from q2_featsel.model.signature import SignatureModel
from q2_featsel.model.training import train_signature
from q2_featsel.selectors.estimator import StudyEstimator, as_vector
from q2_featsel.study.columns import casefold, spell
from q2_featsel.study.intake import own_ids
from q2_featsel.study.outcomes.kinds import KINDS
from q2_featsel.study.study import Study

Self = TypeVar("Self", bound="_SignatureEstimator")


class _SignatureEstimator(StudyEstimator, SignatureSettings):
    # It takes this kind of outcome, which "auto" means, and the kinds that are derived from it.
    _kind: ClassVar[str]
    _other_estimator: ClassVar[str]
    _score: ClassVar[Callable[..., float]]
    # With metadata routing on, scikit-learn then passes covariates without being asked.
    __metadata_request__fit: ClassVar = {"covariates": True}
    __metadata_request__score: ClassVar = {"covariates": True}

    def fit_study(self: Self, study: Study) -> Self:
        """Fit to a study that is already taken in.

        Parameters
        ----------
        study : Study
            From `take_in`.

        Returns
        -------
        self
        """
        self.check_settings()
        self._check_kind(study.outcome.kind)
        return self._keep(train_signature(study, self, self._seed()))

    def to_json(self) -> str:
        """The fitted model as text: the `model.json` of a `SignatureModel` artifact.

        Returns
        -------
        str
        """
        check_is_fitted(self, "model_")
        names = getattr(self, "feature_names_in_", None)
        names = None if names is None else names.tolist()
        return model_to_json(replace(self.model_, feature_names=names))

    @classmethod
    def from_json(cls: type[Self], text: str) -> Self:
        """A fitted estimator, from `to_json` or from a `SignatureModel` artifact's ``view(str)``.

        Parameters
        ----------
        text : str

        Returns
        -------
        estimator

        Raises
        ------
        InputError
            If the text is no model, or is one for the other estimator.
        """
        model, estimator = model_from_json(text), cls()
        estimator._check_kind(model.outcome.kind)
        if model.feature_names is not None:
            estimator.feature_names_in_ = np.array(model.feature_names, dtype=object)
        settings = model.training.settings
        names = settings.keys() & estimator.get_params().keys()
        return estimator.set_params(**{name: settings[name] for name in names})._keep(model)

    def _keep(self: Self, model: SignatureModel) -> Self:
        self.model_, self.n_features_in_ = model, model.training.n_columns
        return self

    def _outcome_kind(self) -> str:
        kind = self._kind if self.outcome == "auto" else self.outcome
        self.check_settings()
        self._check_kind(kind)
        return kind

    def _check_kind(self, kind: str) -> None:
        if not issubclass(KINDS[kind], KINDS[self._kind]):
            raise InputError(f"The outcome is {kind!r}, which needs {self._other_estimator}.")

    def score(self, X: Any, y: Any, sample_weight: Any = None, covariates: Any = None) -> float:
        """The accuracy for classes, or R² for a number.

        Parameters
        ----------
        X : DataFrame, sparse matrix or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Read and matched as in `fit`. Samples with a blank label or covariate are left out.
        sample_weight : array-like of shape (n_samples,), optional
        covariates : DataFrame or array-like, optional
            Those that the model was fitted with.

        Returns
        -------
        float
        """
        check_is_fitted(self, "model_")
        model = self.model_
        if covariates is None and model.encoder.codings:
            raise InputError(
                "The model was fitted with `covariates`, so `score` needs them too. scikit-learn's "
                "cross-validation passes them on after "
                "`sklearn.set_config(enable_metadata_routing=True)`."
            )
        samples = self._read(X, covariates)
        truth, observed = read_true_outcome(model, samples.index, as_vector(y))
        labelled = ~truth.missing[samples.usable.rows]
        if not labelled.any():
            raise InputError("No sample can be scored: `y` is blank. Give the true outcome.")
        rows = samples.usable.rows[labelled]
        predicted = model.family.in_own_units(samples.predict(model).both.prediction[labelled])
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(type(self)._score(observed[rows], predicted, sample_weight=weights))

    def _read(self, X: Any, covariates: Any) -> NewSamples:
        feature_ids = None
        if own_ids(X)[1] is None:
            X = self._validated(X, reset=False)
            feature_ids = getattr(self, "feature_names_in_", None)
        return NewSamples.read(self.model_, X, covariates, feature_ids=feature_ids)

    def _output(self, X: Any, covariates: Any) -> ModelOutput:
        check_is_fitted(self, "model_")
        samples = self._read(X, covariates)
        samples.check_none_left_out()
        return samples.predict(self.model_).both


class SignatureClassifier(ClassifierMixin, _SignatureEstimator):
    """Predict classes from a feature table, with calibrated probabilities.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    model_ : SignatureModel
        Its `features` have the ids and weights, and `threshold` gives 90% specificity.
    classes_ : ndarray
        The labels, sorted.

    See Also
    --------
    SignatureRegressor : The same, for a number.

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(100, 200, n_markers=5, effect=0.5)
    >>> fitted = SignatureClassifier(n_features=5).fit(data.table, data.labels)
    >>> len(fitted.model_.features)
    5
    >>> SignatureClassifier.from_json(fitted.to_json()).predict_proba(data.table).shape
    (100, 2)
    """

    _kind, _other_estimator, _score = "classes", "SignatureRegressor", accuracy_score
    score = _SignatureEstimator.score  # The mixin's own takes no covariates.

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        covariates: Any = None,
        time: Any = None,
        cohorts: Any = None,
    ) -> "SignatureClassifier":
        given = pd.Series(np.asarray(y).ravel()).dropna().infer_objects()
        if given.dtype.kind == "f" and np.isfinite(given).all():
            check_classification_targets(given)
        super().fit(X, y, groups, covariates, time, cohorts)
        # The study knows classes by their spelling; predictions get the labels as they were given.
        labels = [np.asarray(label).item() for label in given.unique()]
        known = {form(label): label for form in (casefold, spell) for label in labels}
        own = [known.get(name, name) for name in self.model_.outcome.classes]
        plain = all(isinstance(label, int | float) for label in own)
        return self._keep(replace(self.model_, labels=own if plain else None))

    fit.__doc__ = StudyEstimator.fit.__doc__

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Each sample's likeliest class.

        Parameters
        ----------
        X : DataFrame, sparse matrix or array-like of shape (n_samples, n_features)
            The whole table. A DataFrame's columns are matched by id, and absent ones are zero.
        covariates : DataFrame or array-like, optional
            Those that the model was fitted with.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        likeliest = self.predict_proba(X, covariates).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any, covariates: Any = None) -> np.ndarray:
        """The probability of each of `classes_`, where they are as common as in training.

        Parameters
        ----------
        X : DataFrame, sparse matrix or array-like of shape (n_samples, n_features)
        covariates : DataFrame or array-like, optional

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return np.asarray(self._output(X, covariates).probabilities)[:, self._codes]

    def _keep(self, model: SignatureModel) -> "SignatureClassifier":
        labels = np.array(model.labels or np.array(model.outcome.classes, dtype=object))
        self._codes = np.argsort(labels)
        self.classes_ = labels[self._codes]
        return super()._keep(model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's checks use two columns, and as shares each only mirrors the other.
        tags.classifier_tags.poor_score = self.table_scale.is_relative
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"poor_score": self.table_scale.is_relative}


class SignatureRegressor(RegressorMixin, _SignatureEstimator):
    """Predict a number from a feature table.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    model_ : SignatureModel
        Its `features` have the ids and weights.

    See Also
    --------
    SignatureClassifier : The same, for classes.

    Examples
    --------
    >>> table = np.random.default_rng(0).lognormal(size=(80, 30))
    >>> y = np.log(table[:, 0] / table[:, 1])
    >>> sorted(SignatureRegressor(n_features=2).fit(table, y).model_.feature_ids)
    [0, 1]
    """

    _kind, _other_estimator, _score = "number", "SignatureClassifier", r2_score
    score = _SignatureEstimator.score  # The mixin's own takes no covariates.

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """Each sample's value, in the outcome's own units.

        Parameters
        ----------
        X : DataFrame, sparse matrix or array-like of shape (n_samples, n_features)
            The whole table. A DataFrame's columns are matched by id, and absent ones are zero.
        covariates : DataFrame or array-like, optional
            Those that the model was fitted with.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        output = self._output(X, covariates)
        return self.model_.family.labels(output)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = self.table_scale.is_relative
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"poor_score": self.table_scale.is_relative}
