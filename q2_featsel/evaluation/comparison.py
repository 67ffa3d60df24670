"""Whether an evaluation scored the very method and study of a selection or a model."""

from q2_featsel.errors import InputError, quote_some
from q2_featsel.evaluation.plan import OWN_SIZE, WEIGHTED_RIDGE
from q2_featsel.evaluation.scores import Scores
from q2_featsel.model.settings import OWN_CHOICE
from q2_featsel.model.signature import SignatureModel
from q2_featsel.selectors.catalogue import ConfiguredSelector
from q2_featsel.selectors.record import SelectionRun

_REMEDY = "Run `evaluate` with the selection's inputs and settings, or leave the scores out."
# `outcome` and `classes` are compared through the outcome's record, and `n_jobs` changes no result.
_NOT_COMPARED = ("outcome", "classes", "n_jobs")


def check_same_method(scores: Scores, selection: SelectionRun) -> None:
    """A report credits its selection with the scores, so they must be that selection's alone."""
    evaluation, plan = scores.record, scores.record.plan
    if evaluation.outcome != selection.outcome:
        raise InputError(
            f"The scores and the details differ in their outcome, classes or samples. {_REMEDY}"
        )
    for role in ("groups", "n_groups", "time", "covariates", "cohorts"):
        scored, selected = (getattr(run.adjusted, role) for run in (evaluation, selection))
        if scored != selected:
            raise InputError(
                f"The selection was made with `{role}` {selected or 'unset'}, but the scores with "
                f"{scored or 'none'}, so they do not describe it. {_REMEDY}"
            )
    fingerprints = {evaluation.fingerprint, selection.fingerprint}
    if len(fingerprints - {None}) > 1 and evaluation.plan.level == selection.settings["level"]:
        raise InputError(
            "The scores and the details were made from different tables, or from columns that "
            f"have the same names but other values. {_REMEDY}"
        )

    name, size, own = plan.selectors[0], plan.sizes[0], ConfiguredSelector.of_run(selection)
    alone = len(plan.selectors) == len(plan.sizes) == 1 and name != OWN_CHOICE
    if not alone or plan.selector(name).action != own.action:
        raise InputError(
            f"The scores are for {quote_some(plan.selectors)} at sizes {plan.sizes}, but the "
            f"selection was made by {own.display_name}. Run `evaluate` with just that selector at "
            "that size (0 where it chose its own), or leave the scores out."
        )
    differences = [
        f"`{key}` is {value!r} in the scores and {own.settings[key]!r} in the selection"
        for key, value in plan.selector(name, size).settings.items()
        if key not in _NOT_COMPARED and own.settings.get(key, value) != value
    ]
    if differences:
        raise InputError(f"The scores are for other settings: {'; '.join(differences)}. {_REMEDY}")


def check_same_training(scores: Scores, model: SignatureModel) -> None:
    """A model's page credits it with the scores, so their folds must have trained that model."""
    run, plan, training = scores.record, scores.record.plan, model.training
    settings = training.settings
    grid = [[settings.get("selector")], [settings.get("n_features") or OWN_SIZE], [WEIGHTED_RIDGE]]
    differences = {
        "outcome": run.outcome != model.outcome,
        "table or design": run.fingerprint != training.fingerprint,
        "selector, size or classifier": [plan.selectors, plan.sizes, plan.classifiers] != grid,
        **{f"`{key}`": settings.get(key, value) != value for key, value in vars(plan).items()},
    }
    if different := [name for name, differs in differences.items() if differs]:
        raise InputError(
            f"The scores are not this model's: they differ in their {different[0]}. Give the "
            "scores that `train` wrote with it, or leave them out."
        )
