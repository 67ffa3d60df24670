"""A selection's result in plain sentences, claiming no more than the run tested."""

from collections.abc import Sequence

import pandas as pd

from q2_featsel.visualizers.parts import Facts, Paragraph, Part, Section
from q2_featsel.visualizers.text.conditions import Run
from q2_featsel.wording import count, listed, quoted

_NAMED = 3
_EACH = {2: "both ", 3: "all "}
_CRITERION_NAMES = {"mrmr": "mRMR", "mrmr-quotient": "mRMR (quotient)", "condmi": "CondMI"}
_CRITERION_NAMES |= {"condred": "CondRed", "beta-gamma": "beta-gamma"}
_METHOD_NAMES = {"random-forest": "the random forest", "lefse": "LEfSe"}


def opening_section(
    answer: str, cautions: Sequence[str] = (), figures: dict[str, str] | None = None
) -> Section:
    parts: list[Part] = [Paragraph(answer, "answer")] if answer else []
    parts += [Paragraph(text, "caution") for text in cautions]
    return Section("", [*parts, Facts(figures, "tiles")] if figures else parts)


def criterion_name(criterion: str) -> str:
    return _CRITERION_NAMES.get(criterion, criterion.upper())


def method_name(run: Run) -> str:
    action, settings = str(run["action"]), run["settings"]
    criterion = criterion_name(settings.get("criterion", ""))
    model = "lasso" if settings.get("l1_ratio", 1) == 1 else "elastic net"
    penalty = settings.get("penalty", "").upper().replace("LASSO", "lasso")
    names = {
        "mutual-info": criterion,
        "npfs": f"NPFS with {criterion}",
        "lasso": f"the {model}",
        "stability": f"the {model} ensemble",
        "isis": f"{'ISIS' if settings.get('iterative') else 'SIS'}-{penalty}",
    }
    return (_METHOD_NAMES | names).get(action, action)


def subject(run: Run) -> str:
    """What the run was about, to stand under a page's title."""
    outcome = run["outcome"]
    classes = outcome["classes"]
    about = quoted(outcome["name"])
    if classes:
        about += f": {classes[1]} versus {classes[0]}" if len(classes) == 2 else ""
        about += f", {len(classes)} classes" * (len(classes) > 2)
    method = [method_name(run).removeprefix("the ")] if "action" in run else []
    return " · ".join([about, count(run["samples"]["used"], "sample"), *method])


def verdict(run: Run) -> str:
    """The first sentence: how many features, and on what evidence."""
    n_selected, curves, outcome = run["n_selected"], run["curves"], quoted(run["outcome"]["name"])
    pool, method = count(run["features"]["eligible"], "feature"), method_name(run)
    if names := run["adjusted"]["covariates"]:
        outcome += f" (allowing for {listed(map(quoted, names), 3)})"
    if n_selected == 0:
        if not run["tested"]:
            return f"With these settings, {method} kept none of {pool} for {outcome}."
        if curves.get("gate", {}).get("passed"):
            return (
                f"No single feature stands out from chance, though {outcome} fits the table as a "
                "whole better than shuffled labels do."
            )
        return f"Nothing stands out from chance: none of {pool} is reliably linked to {outcome}."
    if not run["tested"]:
        return (
            f"Ranked, not tested: {'these are the' if n_selected > 1 else 'this is the'} best "
            f"{n_selected:,} of {pool} for {outcome} by {method}, which would also give a list "
            "for pure noise."
        )
    if curves.get("frequency", {}).get("replicas"):
        return (
            f"{n_selected:,} of {pool} {'are' if n_selected > 1 else 'is'} linked to {outcome} "
            "beyond chance, at an estimated false discovery rate of at most "
            f"{100 * run['settings']['fdr']:g}%."
        )
    if "gate" in curves:
        return (
            f"The table is linked to {outcome} beyond chance, and {method} keeps {n_selected:,} of "
            f"{pool} to describe that link."
        )
    return (
        f"For {outcome}, {method} kept {n_selected:,} of {pool} by its published rule, which also "
        "selects features from pure noise."
    )


def highlights(run: Run, features: pd.DataFrame) -> str:
    """The second sentence. `features` are the selected ones, best first, named and summarised."""
    if features.empty:
        return "That does not show there is no effect: a weak one may need more samples."
    best = features.iloc[:_NAMED]
    if run["outcome"]["classes"]:
        word = "higher" if len(run["outcome"]["classes"]) == 2 else "highest"
        trends = best["higher_in"].astype(object).map(f"{word} in {{}}".format, na_action="ignore")
    else:
        name = quoted(run["outcome"]["name"])
        words = {"positive": f"rising with {name}", "negative": f"falling with {name}"}
        # An information criterion also finds features that peak in the middle.
        clear = best["correlation"].abs() * run["samples"]["used"] ** 0.5 > 2
        trends = best["direction"][clear].map(words).reindex(best.index)
    by_trend = best["label"].groupby(
        trends.astype(object).where(trends.notna(), "with no steady trend"), sort=False
    )
    *first, last = (
        f"{listed(labels)}, {_EACH.get(len(labels), '')}{trend}" for trend, labels in by_trend
    )
    phrases = "; ".join([*first, f"and {last}"]) if first else last
    if len(features) > _NAMED:
        return f"The three ranked highest are {phrases}."
    return f"{'They are' if len(features) > 1 else 'It is'} {phrases}."


def key_figures(run: Run) -> dict[str, str]:
    status = "selected" if run["tested"] else "ranked, not tested"
    noun = "feature" if run["n_selected"] == 1 else "features"
    left_out = sum(map(len, run["samples"]["left_out"].values()))
    samples = "samples" + f", with {left_out:,} left out" * bool(left_out)
    if n_groups := run["adjusted"]["n_groups"]:
        samples = samples.replace("samples", f"samples in {n_groups:,} groups")
    return {
        f"{noun} {status}": f"{run['n_selected']:,}",
        "features eligible": f"{run['features']['eligible']:,}",
        samples: f"{run['samples']['used']:,}",
    }
