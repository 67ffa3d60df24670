"""`evaluate` and `discover` through the framework."""

import json
import signal
import sys
import time
from pathlib import Path

import biom
import pandas as pd
import pytest
import qiime2

from q2_featsel import InputError, Plan, evaluate
from q2_featsel.evaluation.comparison import check_same_method
from q2_featsel.evaluation.experiment import Experiment
from q2_featsel.evaluation.scores import Scores
from q2_featsel.methods.intake import read_study
from q2_featsel.selectors.record import Details
from tests.interruption import LOOPBACK, interrupt
from tests.page_inputs import Inputs, study
from tests.test_evaluation import assert_same_scores

GRID = {"sizes": [3, 6], "classifiers": ["svm", "lda"], "folds": 3}
needs_parsl = pytest.mark.skipif(
    "parallel" not in dir(qiime2.sdk.Action), reason="this framework has no Parsl or recycling"
)


@pytest.fixture(scope="module")
def actions():
    return qiime2.sdk.PluginManager().plugins["featsel"].actions


def artifact(inputs, kind="Frequency"):
    return qiime2.Artifact.import_data(f"FeatureTable[{kind}]", inputs.table)


@pytest.fixture(scope="module")
def arguments():
    inputs = study()
    groups = inputs.column([f"m{i // 2}" for i in range(90)], "mouse")
    return {"table": artifact(inputs), "metadata": inputs.metadata, "groups": groups}


@pytest.fixture(scope="module")
def serial(actions, arguments):
    return actions["evaluate"](**arguments, **GRID).scores


def test_the_pipeline_gives_what_the_plain_loop_gives(serial, arguments):
    taken_in = read_study(study().table, arguments["metadata"], groups=arguments["groups"])
    plain = evaluate(taken_in, Plan(**GRID))
    pd.testing.assert_frame_equal(serial.view(pd.DataFrame), plain.folds, check_exact=True)
    pd.testing.assert_frame_equal(serial.view(Scores).estimates, plain.estimates, check_exact=True)
    assert serial.view(Scores).run == plain.run
    serial.validate()


def test_scores_of_a_later_format_are_refused(serial, tmp_path):
    serial.export_data(str(tmp_path))
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(qiime2.plugin.ValidationError, match="Upgrade"):
        qiime2.Artifact.import_data("SelectionScores", str(tmp_path))


@needs_parsl
def test_parsl_workers_give_the_serial_result(actions, arguments, serial, tmp_path, monkeypatch):
    from qiime2.sdk.parallel_config import ParallelConfig

    monkeypatch.chdir(tmp_path)
    # The workers are other processes, which this does not reach.
    monkeypatch.setattr(Experiment, "run", lambda *_: pytest.fail("a fold ran in this process"))
    with ParallelConfig(LOOPBACK):
        scores = actions["evaluate"].parallel(**arguments, **GRID)._result().scores
    assert_same_scores(scores.view(Scores), serial.view(Scores))
    steps = [path.read_text() for path in scores._archiver.provenance_dir.rglob("action.yaml")]
    assert sum("action: _score_folds" in s and "HighThroughputExecutor" in s for s in steps) == 16


def catch_parsl_asking(processes):
    """Every five seconds it asks its interchange, which a Ctrl-C may end before the answer."""
    (interchange,) = (each for each in processes if "interchange" in " ".join(each.cmdline()))
    interchange.send_signal(signal.SIGINT)
    time.sleep(11)


@needs_parsl
@pytest.mark.parametrize("before_press", [None, catch_parsl_asking])
def test_one_ctrl_c_ends_parsl_and_its_workers(arguments, tmp_path, before_press):
    arguments["table"].save(str(tmp_path / "table.qza"))
    arguments["metadata"].save(str(tmp_path / "metadata.tsv"))
    command = [
        *(Path(sys.executable).with_name("qiime"), "featsel", "evaluate"),
        *("--i-table", "table.qza", "--m-metadata-file", "metadata.tsv"),
        *("--m-metadata-column", arguments["metadata"].name, "--p-repeats", "10"),
        *("--parallel-config", LOOPBACK, "--no-recycle", "--output-dir", "output"),
    ]
    ending = interrupt(command, tmp_path, seconds_of_work=0, before_press=before_press)
    assert ending.survivors == []
    assert "Aborted!" in ending.printed
    assert not list(tmp_path.glob("output/*"))


@needs_parsl
def test_the_manuals_slurm_configuration_loads(tmp_path):
    from qiime2.sdk.parallel_config import load_config_from_file

    manual = (Path(__file__).parents[1] / "docs" / "evaluation.md").read_text(encoding="utf-8")
    text = manual.split("```toml")[1].split("```")[0].replace("LOGIN_NODE_IP", "127.0.0.1")
    (tmp_path / "slurm.toml").write_text(text)
    (executor,) = load_config_from_file(tmp_path / "slurm.toml")[0].executors
    assert (executor.label, executor.provider.label) == ("default", "slurm")


@needs_parsl
def test_an_interrupted_run_resumes(actions, arguments, serial, tmp_path, monkeypatch):
    started, run = [], Experiment.run

    def run_until_interrupted(experiment, tasks, n_jobs):
        started.append(tasks)
        if len(started) == 3:
            raise KeyboardInterrupt
        return run(experiment, tasks, n_jobs)

    monkeypatch.setattr(Experiment, "run", run_until_interrupted)
    cache = qiime2.Cache(tmp_path / "cache")
    with cache, cache.create_pool("resume"):
        with pytest.raises(KeyboardInterrupt):
            actions["evaluate"](**arguments, **GRID, partitions=3)
        scores = actions["evaluate"](**arguments, **GRID, partitions=3).scores
        assert_same_scores(scores.view(Scores), serial.view(Scores))
    assert started[3:] == [started[2]]


def test_a_second_cohort_and_a_held_out_column(actions):
    inputs = study()
    counts = inputs.counts.rename(columns=lambda name: f"00{name[1:]}")
    train, test = (Inputs(counts[rows], inputs.labels[rows]) for rows in (slice(60), slice(60, 90)))
    given = {"table": artifact(train), "metadata": train.metadata, "test_table": artifact(test)}
    given |= {"selectors": ["mim"], "sizes": [6], "classifiers": ["lda"]}
    with pytest.raises(InputError, match="needs both"):
        actions["evaluate"](**given)
    sites = train.column(["01"] * 25 + ["1e5"] * 35, "site")
    scores = actions["evaluate"](**given, test_metadata=test.metadata, holdout=sites).scores
    rows = scores.view(pd.DataFrame).query("selector == 'mim' and protocol != 'shuffled'")
    assert list(rows["held_out"]) == ["01", "1e5", "test table"]
    assert list(rows["n_test"]) == [25, 35, 30]
    assert rows["auc"].min() > 0.8
    assert set(scores.view(Scores).frequencies["id"]) < set(counts.columns)


@pytest.mark.parametrize(
    ("selector", "action", "own"),
    [("npfs", "npfs", {}), ("elastic-net", "lasso", {"l1_ratio": 0.5}), ("lefse", "lefse", {})],
)
def test_discover_selects_as_the_action_does(actions, arguments, selector, action, own, open_page):
    given = {"table": arguments["table"], "metadata": arguments["metadata"], "random_state": 3}
    results = actions["discover"](**given, selector=selector, folds=3)
    importance, details = actions[action](**given, **own)
    importance = importance.view(pd.DataFrame)
    pd.testing.assert_frame_equal(results.importance.view(pd.DataFrame), importance)
    assert results.details.view(Details).run == details.view(Details).run
    kept = results.filtered_table.view(biom.Table).ids("observation")
    assert list(kept) == list(importance.query("importance > 0").index)

    scores = results.scores.view(Scores)
    assert scores.stability[["selector", "size"]].values.tolist() == [[selector, 0]]
    assert scores.headline.low > 0.7
    assert f"AUC of {scores.headline.score:.2f}" in open_page(results.visualization).text


def test_discover_reports_on_six_samples(actions, open_page):
    inputs = study()
    rows = inputs.labels.groupby(inputs.labels).head(3).index
    tiny = Inputs(inputs.relative.loc[rows], inputs.labels[rows])
    results = actions["discover"](artifact(tiny, "RelativeFrequency"), tiny.metadata)
    assert str(results.filtered_table.type) == "FeatureTable[RelativeFrequency]"
    text = open_page(results.visualization).text
    assert "This study is too small to test" in text
    assert "There are 3 folds, not 10" in results.scores.view(Scores).record.fold_notes[0]


def test_discover_refuses_a_comparator_with_groups(actions, arguments):
    with pytest.raises(InputError, match="takes no groups or covariates"):
        actions["discover"](**arguments, selector="random-forest")


ONE = {"selectors": ["npfs"], "sizes": [0], "classifiers": ["lda"], "folds": 2, "grid_only": True}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"groups": None}, "`groups` mouse, but the scores with none"),
        ({"fdr": 0.2}, "`fdr` is 0.2 in the scores and 0.1 in the selection"),
        ({"min_prevalence": 0.2}, "`min_prevalence` is 0.2"),
        ({"sizes": [5]}, "`n_features` is 5"),
        ({"selectors": ["npfs-mim"]}, "`criterion` is 'mim'"),
        ({"selectors": ["lasso"]}, "scores are for 'lasso'"),
        ({"groups": study().column([f"m{i % 45}" for i in range(90)], "mouse")}, "other values"),
    ],
)
def test_a_report_refuses_scores_of_another_method(actions, arguments, changes, message):
    selection = actions["npfs"](**arguments).details.view(Details).run
    given = {key: value for key, value in (arguments | ONE | changes).items() if value is not None}
    with pytest.raises(InputError, match=message):
        check_same_method(actions["evaluate"](**given).scores.view(Scores), selection)


def test_discover_scores_the_selector_as_it_was_set(actions, arguments):
    results = actions["discover"](**arguments, fdr=0.01, n_permutations=199, folds=2)
    scored = results.scores.view(Scores).record.plan.selector("npfs").settings
    for settings in (scored, results.details.view(Details).run.settings):
        assert (settings["fdr"], settings["n_permutations"]) == (0.01, 199)


def test_training_subjects_are_refused_in_a_test_table_without_test_groups(actions, arguments):
    inputs = study()
    halves = [Inputs(inputs.counts[first::2], inputs.labels[first::2]) for first in (0, 1)]
    given = arguments | {"table": artifact(halves[0]), "test_table": artifact(halves[1])}
    with pytest.raises(InputError, match="both trained and tested"):
        actions["evaluate"](**given, test_metadata=arguments["metadata"])


def test_every_actions_source_can_be_read(actions):
    for name, action in actions.items():
        assert f"def {name}(" in action.source
