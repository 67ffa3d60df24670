"""Recent command lines show a RachisWarning without --verbose, if their own process raises it."""

import warnings
from contextlib import contextmanager

import biom
import pandas as pd
import pytest
import qiime2.core.exceptions
from qiime2.plugins import featsel

from q2_featsel.datasets import simulate
from tests.interruption import LOOPBACK

SHOWN = getattr(qiime2.core.exceptions, "RachisWarning", None)
pytestmark = pytest.mark.skipif(SHOWN is None, reason="this framework shows no warnings")

PIPELINES = {
    "discover": {"selector": "jmi", "n_features": 3},
    "evaluate": {"selectors": ["jmi"], "sizes": [3], "classifiers": ["lda"], "partitions": 1},
}


@pytest.fixture(scope="module")
def arguments():
    data = simulate(40, 20, 3, effect=0.5, density=0.5)
    counts = biom.Table(data.table.T.toarray(), data.feature_ids, data.sample_ids)
    labels = pd.Series([None, *data.labels[1:]], pd.Index(data.sample_ids, name="id"), name="sick")
    return {
        "table": qiime2.Artifact.import_data("FeatureTable[Frequency]", counts),
        "metadata": qiime2.CategoricalMetadataColumn(labels),
        "folds": 2,
    }


@contextmanager
def announced_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    shown = [str(each.message) for each in caught if each.category is SHOWN]
    assert shown.count("Left out. No value for 'sick': 1 sample.") == 1


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_announces_once(name, arguments):
    with announced_once():
        getattr(featsel.pipelines, name)(**arguments, **PIPELINES[name])


def test_notices_come_back_from_parsls_workers(arguments, tmp_path, monkeypatch):
    from qiime2.sdk.parallel_config import ParallelConfig

    monkeypatch.chdir(tmp_path)
    with ParallelConfig(LOOPBACK):
        for name, settings in PIPELINES.items():
            with announced_once():
                getattr(featsel.pipelines, name).parallel(**arguments, **settings)._result()
