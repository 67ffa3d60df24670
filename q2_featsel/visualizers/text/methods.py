"""A methods paragraph for a paper, written from the settings that a run really used."""

from collections.abc import Callable

from q2_featsel.visualizers.text.answer import criterion_name
from q2_featsel.visualizers.text.conditions import Run
from q2_featsel.wording import count, listed, quoted

Cite = Callable[..., str]

_ABUNDANCES = {
    "relative": "converted to relative abundances",
    "log": "converted to log relative abundances",
    "clr": "converted to centred log-ratios",
    "presence": "reduced to presence or absence",
    "raw": "used as they were",
}
_CRITERION_SOURCES = {
    "mrmr": "peng2005feature",
    "mrmr-quotient": "peng2005feature",
    "jmim": "bennasar2015feature",
    "njmim": "bennasar2015feature",
}


def selection_paragraph(run: Run, cite: Cite) -> str:
    software = (
        f"Features were selected with q2-featsel {run['version']}, a plugin for QIIME 2 "
        f"{cite('bolyen2019reproducible')} (random seed {run['settings']['random_state']})."
    )
    sentences = [software, *_samples(run), *_preparation(run)]
    sentences += [_METHODS[run["action"]](run, cite), *_calibration(run), *_design(run)]
    return " ".join([*sentences, _result(run)])


def _samples(run: Run) -> list[str]:
    outcome, samples = run["outcome"], run["samples"]
    sizes = zip(outcome["classes"], outcome["class_sizes"], strict=True)
    classes = "; ".join(f"{label}, n = {size:,}" for label, size in sizes) or "numeric"
    reasons = [
        f"{why[0].lower()}{why[1:]}: {len(ids):,}" for why, ids in samples["left_out"].items()
    ]
    left_out = f", after leaving out others ({'; '.join(reasons)})" * bool(reasons)
    name, used = quoted(outcome["name"]), count(samples["used"], "sample")
    return [f"The outcome was {name} ({classes}) in {used}{left_out}."]


def _preparation(run: Run) -> list[str]:
    settings, resolved, depth = run["settings"], run["resolved"], run["adjusted"]["depth"]
    sentences = []
    if depth["corrected"]:
        sentences.append(
            "Because sequencing depth was associated with the outcome, samples were first thinned "
            f"at random to matching depths, which kept {depth['reads_kept']:.0%} of the reads."
        )
    elif "p_value" in depth:
        sentences.append("Sequencing depth was not associated with the outcome.")
    else:
        sentences.append("Sequencing depth was not corrected.")
    pseudocount = (
        f" (pseudocount {resolved['pseudocount']:.2g})" if "pseudocount" in resolved else ""
    )
    rule = ""
    if settings["min_prevalence"] or settings["min_abundance"]:
        share = f"{100 * settings['min_prevalence']:g}% of samples"
        where = share if settings["min_prevalence"] else "one sample"
        rule = f", each above {settings['min_abundance']:g} in at least {where}"
    features = run["features"]
    sentences.append(
        f"Values were {_ABUNDANCES[resolved['abundance']]}{pseudocount}, and "
        f"{features['eligible']:,} of {count(features['total'], 'feature')} were eligible{rule}."
    )
    return sentences


def _criterion(run: Run, cite: Cite) -> str:
    settings = run["settings"]
    criterion, bins = settings["criterion"], settings["bins"]
    source = cite(_CRITERION_SOURCES.get(criterion, "brown2012conditional"))
    weights = f" with β = {settings['beta']:g} and γ = {settings['gamma']:g}"
    levels = {
        "quantile": f"on {bins} levels (zero, and quantiles of the other values)",
        "uniform": f"on {bins} bins of equal width",
        "none": "on the values as levels",
    }
    return (
        f"the information criterion {criterion_name(criterion)} {source}"
        f"{weights * (criterion == 'beta-gamma')}, computed {levels[settings['binning']]}"
        + f", with the outcome cut at quantiles into {bins}"
        * (run["outcome"]["kind"] == "number")
    )


def _mutual_info(run: Run, cite: Cite) -> str:
    fizzy = cite("ditzler2015fizzy")
    return f"As in Fizzy {fizzy}, features were ranked greedily by {_criterion(run, cite)}."


def _bootstraps(run: Run) -> str:
    return f"in each of {count(run['settings']['n_bootstraps'], 'bootstrap')}"


def _npfs(run: Run, cite: Cite) -> str:
    return (
        f"Neyman–Pearson feature selection {cite('ditzler2015bootstrap', 'ditzler2015fizzy')} made "
        f"{count(run['resolved']['picks'], 'pick')} {_bootstraps(run)} by {_criterion(run, cite)}."
    )


def _loss(run: Run) -> str:
    several = ", each class against the rest" * ("several_classes" in run["resolved"])
    return f"{run['resolved']['loss']} loss{several}"


def _penalised_model(run: Run, cite: Cite) -> str:
    ratio = run["settings"]["l1_ratio"]
    if ratio == 1:
        return f"the lasso {cite('tibshirani1996regression')} ({_loss(run)})"
    return f"the elastic net {cite('zou2005regularization')} (L1 ratio {ratio:g}; {_loss(run)})"


def _lasso(run: Run, cite: Cite) -> str:
    settings, resolved, model = run["settings"], run["resolved"], _penalised_model(run, cite)
    if settings["n_features"]:
        return (
            f"Standardised features were ranked by their order of entry into the path of {model}."
        )
    if "strength" not in resolved:
        return f"The method was {model}."
    choice = ""
    if "folds" in resolved:
        rule = "lowest loss" if settings["rule"] == "min" else "one-standard-error rule"
        choice = f", chosen by {resolved['folds']}-fold cross-validation ({rule})"
    return (
        f"Standardised features were fitted by {model} at λ = {resolved['strength']:.3g}{choice}."
    )


def _stability(run: Run, cite: Cite) -> str:
    return (
        f"In a bootstrap ensemble {cite('cai2015type', 'meinshausen2010stability')}, the first "
        f"{run['resolved']['picks']:,} features to enter the path of {_penalised_model(run, cite)} "
        f"were counted {_bootstraps(run)}."
    )


def _isis(run: Run, cite: Cite) -> str:
    settings, resolved = run["settings"], run["resolved"]
    penalty = settings["penalty"].upper().replace("LASSO", "lasso")
    screening = f"{'iterative ' * settings['iterative']}sure independence screening"
    sources = cite("fan2008sure", "cai2015type")
    text = f"The method was {screening} {sources} with the {penalty} penalty"
    text += f" {cite('fan2001variable')}" if settings["penalty"] == "scad" else ""
    text += f" ({_loss(run)})"
    if "screen_size" not in resolved:
        return f"{text}."
    rounds = count(len(run["curves"]["rounds"]), "round")
    if settings["n_features"] and settings["iterative"]:
        return f"{text}, growing the model over {rounds}."
    tuning = resolved["criterion"].upper().replace("CV", "cross-validation")
    return (
        f"{text}, screening {resolved['screen_size']:,} features and tuning by {tuning} ({rounds})."
    )


def _forest(run: Run, cite: Cite) -> str:
    settings = run["settings"]
    share = settings["max_features"]
    tried = "the square root of the number" if share is None else f"{100 * share:g}%"
    return (
        f"Features were ranked by their mean decrease in impurity in a random forest "
        f"{cite('breiman2001random')} of {count(settings['n_estimators'], 'tree')}, with {tried} "
        f"of features tried at each split and at least "
        f"{count(settings['min_samples_leaf'], 'sample')} in each leaf."
    )


def _lefse(run: Run, cite: Cite) -> str:
    settings = run["settings"]
    least = f", which had to exceed {settings['threshold']:g}" * run["tested"]
    return (
        f"As in LEfSe {cite('segata2011metagenomic')}, features that passed a Kruskal–Wallis test "
        f"(α = {settings['alpha']:g}, not corrected for multiple testing) were ranked by their LDA "
        f"effect size over {count(settings['n_bootstraps'], 'bootstrap')}{least}."
    )


_METHODS = {
    "mutual-info": _mutual_info,
    "npfs": _npfs,
    "lasso": _lasso,
    "stability": _stability,
    "isis": _isis,
    "random-forest": _forest,
    "lefse": _lefse,
}


def _calibration(run: Run) -> list[str]:
    settings, curves, sentences = run["settings"], run["curves"], []
    if gate := curves.get("gate"):
        sentences.append(
            f"Selection required the real outcome to exceed all of {len(gate['replicas'])} "
            f"permuted outcomes in the {gate['statistic']}, which it "
            f"did{'' if gate['passed'] else ' not'}."
        )
    frequency = curves.get("frequency", {})
    if (threshold := frequency.get("threshold")) is not None:
        level = f"α = {settings.get('alpha', 0.01):g}"
        level += f", bias {settings['bias']:g}" if settings.get("bias") else ""
        reason = f"passes a binomial test ({level})"
        if frequency["replicas"]:
            reason += (
                f" and holds the false discovery rate, as estimated from the permuted outcomes, "
                f"to {settings['fdr']:g}"
            )
        sentences.append(
            f"Features picked at least {count(threshold, 'time')} were kept, the lowest count that "
            f"{reason}."
        )
    return sentences


def _design(run: Run) -> list[str]:
    adjusted, sentences = run["adjusted"], []
    resampled = run["curves"].keys() & {"gate", "frequency", "cv"}
    if adjusted["groups"] and resampled:
        order = f", ordered by {quoted(adjusted['time'])}" if adjusted["time"] else ""
        sentences.append(
            f"All resampling respected the {adjusted['n_groups']:,} groups of samples that share "
            f"{quoted(adjusted['groups'])}{order}."
        )
    if names := listed(map(quoted, adjusted["covariates"])):
        how = "conditioned on" if "binning" in run["settings"] else "adjusted, without penalty, for"
        sentences.append(f"The selection was {how} {names}.")
    return sentences


def _result(run: Run) -> str:
    if run["n_selected"] == 0:
        return "No feature was selected."
    if not run["tested"]:
        return f"The result is a ranking of {count(run['n_selected'], 'feature')}, not a test."
    return f"In all, {count(run['n_selected'], 'feature was', 'features were')} selected."
