"""From each earlier version of our formats to the current one."""

from typing import Any

import pandas as pd

Plain = dict[str, Any]

# Format 1 always drew this many permutations.
_PERMUTATIONS_IN_FORMAT_1 = 19


def migrate_details(features: pd.DataFrame, run: Plain) -> tuple[pd.DataFrame, Plain]:
    if run["format_version"] < 2:
        features, run = _details_to_format_2(features, run)
    if run["format_version"] < 3:
        # Only LEfSe had a column of this name, which held its own score.
        features = features.rename(columns={"effect_size": "lda_score"})
    return features, run


def _details_to_format_2(features: pd.DataFrame, run: Plain) -> tuple[pd.DataFrame, Plain]:
    if "frequency" in features:
        renamed = {name: f"frequency_{name}" for name in ("p_value", "q_value")}
        features = features.rename(columns=renamed)
    settings, curves = run["settings"] | {"level": "auto"}, dict(run["curves"])
    if run["action"] in ("npfs", "stability", "lasso", "isis"):
        settings["n_permutations"] = _PERMUTATIONS_IN_FORMAT_1
    if gate := curves.pop("gate", None):
        observed, permuted = gate["real"], gate["replicas"]
        as_large = 0 if gate["passed"] else max(1, sum(each >= observed for each in permuted))
        p_value = (1 + as_large) / (1 + len(permuted))
        curves["global_test"] = _observed_and_permuted(gate) | {"p_value": p_value}
    if "frequency" in curves:
        curves["frequency"] = _observed_and_permuted(curves["frequency"])
    if "paths" in curves:
        curves["paths"] = curves["paths"] | {"chosen": run["resolved"].get("strength")}
    if "rounds" in curves:
        curves["rounds_criterion"] = run["resolved"]["criterion"].upper()
    return features, run | {"settings": settings, "curves": curves}


def _observed_and_permuted(curve: Plain) -> Plain:
    names = {"real": "observed", "replicas": "permuted"}
    return {names.get(key, key): value for key, value in curve.items()}


def migrate_scores(
    tables: dict[str, pd.DataFrame], run: Plain
) -> tuple[dict[str, pd.DataFrame], Plain]:
    if run["format_version"] > 1:
        return tables, run
    # The name npfs stood for the criterion mim.
    plan, selectors = run["plan"], run["plan"]["selectors"]
    names = {} if "npfs-mim" in selectors else {"npfs": "npfs-mim"}
    options = {names.get(name, name): own for name, own in plan["options"].items()}
    if "npfs" in selectors and not names:
        options["npfs"] = {"criterion": "mim"} | options.get("npfs", {})
    plan = plan | {"selectors": [names.get(name, name) for name in selectors], "options": options}
    plan["n_permutations"] = _PERMUTATIONS_IN_FORMAT_1
    tables = {name: table.replace({"selector": names}) for name, table in tables.items()}
    tables["grid"] = tables["grid"].assign(low=float("nan"), high=float("nan"))
    return tables, run | {"plan": plan}
