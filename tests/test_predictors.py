import numpy as np
import pytest
from scipy import optimize, special
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from q2_featsel.evaluation import predictors
from q2_featsel.evaluation.inputs import Inputs
from q2_featsel.study.outcomes.classes import Classes
from q2_featsel.study.outcomes.numbers import Number

# The second is scikit-learn 1.4's own call to a newer SciPy.
pytestmark = pytest.mark.filterwarnings("error", "ignore:scipy.optimize. The .disp. and .iprint.")
CLASSIFIERS = ("svm", "logistic", "lda", "naive-bayes")


def draw(n_classes, n_features=6):
    rng = np.random.default_rng(0)
    y = rng.choice(n_classes, 60, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1)))
    train = rng.normal(size=(60, n_features)) * (1 + y[:, None]) + y[:, None]
    return train - train.mean(axis=0), y, rng.normal(size=(20, n_features))


def predict(name, train, y, test, n_classes=0):
    outcome = Classes(y, classes=tuple("abcd"[:n_classes])) if n_classes else Number(y)
    inputs = Inputs(train, test)
    return predictors.predict(name, inputs, inputs.without_columns(), outcome)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("lda", LinearDiscriminantAnalysis(solver="lsqr", shrinkage=predictors.LDA_SHRINKAGE)),
        ("naive-bayes", GaussianNB(var_smoothing=predictors.BAYES_SMOOTHING)),
    ],
)
def test_the_evidence_is_the_estimators_log_odds(name, peer, n_classes):
    train, y, test = draw(n_classes)
    expected = special.logit(peer.fit(train, y).predict_proba(test))
    found = predict(name, train, y, test, n_classes)
    assert found == pytest.approx(expected[:, -found.shape[1] :], abs=1e-6)


def test_logistic_minimises_its_penalised_loss():
    train, y, test = draw(2)
    C = predictors.LOGISTIC_C / train.var(axis=0).sum()

    def loss(weights):
        margins = (2 * y - 1) * (train @ weights[1:] + weights[0])
        return C * np.logaddexp(0, -margins).sum() + weights[1:] @ weights[1:] / 2

    best = optimize.minimize(loss, np.zeros(7), tol=1e-10).x
    found = predict("logistic", train, y, test, 2)[:, 0]
    assert found == pytest.approx(test @ best[1:] + best[0], abs=5e-3)


def test_the_shared_kernel_is_the_radial_one():
    train, y, test = draw(3)
    gamma = predictors.SVM_GAMMA / train.var(axis=0).sum()
    peer = SVC(C=predictors.SVM_C, gamma=gamma, class_weight="balanced")
    expected = [peer.fit(train, y == code).decision_function(test) for code in range(3)]
    found = predict("svm", train, y, test, 3)
    assert found == pytest.approx(np.transpose(expected), abs=1e-4)


@pytest.mark.parametrize("name", ["ridge", "svr"])
def test_a_planted_slope_is_predicted(name):
    train, _, test = draw(2)
    found = predict(name, train, 50 * train[:, 0], test)[:, 0]
    assert np.corrcoef(found, test[:, 0])[0, 1] > 0.8
    assert found.std() > 10


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_poor_training_sets(name):
    train, y, test = draw(2)
    assert not predict(name, 0 * train, y, test, 2).any()
    assert not predict(name, train, 0 * y, test, 2).any()
    # Class 1 is absent, and class 3 has one sample.
    y = np.append(3, 2 * y[1:])
    evidence = predict(name, train, y, test, 4)
    assert evidence.any(axis=0).tolist() == [True, False, True, True]
