"""Short names for features, from lineages in the styles of the common reference databases."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

RANKS = ("domain", "phylum", "class", "order", "family", "genus", "species", "strain")
_RANK_OF_LETTER = dict(zip("dpcofgst", RANKS, strict=True)) | {"k": "domain", "sk": "domain"}
_DOMAINS = {"bacteria", "archaea", "eukaryota", "eukarya", "fungi", "viruses"}
_LONGEST_ID_IN_LABEL = 12

_PREFIX = re.compile(r"(?:D_(\d+)|([a-z]{1,2}))__")
# An id that starts with a rank, or has several levels.
_LINEAGE = re.compile(r"(D_\d+|sk|[dkpcofgst])__|[A-Za-z ]+(\(\d+\))?;")
_CONFIDENCE = re.compile(r"\(\d+(\.\d+)?\)$")
# Placeholders that say nothing beyond the rank above them.
_UNNAMED = re.compile(
    r"(|na|nan|none|null|other|root|cellular organisms|ambiguous taxa|bacterium|organism|sp\.?"
    r"|(uncultured|unidentified|unclassified|unassigned|unknown)\b.*"
    r"|(.* )?(metagenome|noname|unclassified)|.*incertae ?sedis|human gut|[a-z]+ sp\.?)",
    re.IGNORECASE,
)
# Codes such as UCG-002, S24-7 or GGB9635 mean little without the taxon that holds them.
_CODE = re.compile(r"\S*\d\S*")


class Taxon(NamedTuple):
    rank: str  # one of RANKS, or "level 1" and so on in any other hierarchy
    name: str


def named_taxa(lineage: str) -> list[Taxon]:
    """The levels of a lineage that have a real name, broadest first."""
    # MetaPhlAn joins with bars; elsewhere a bar may be part of a name.
    levels = [level.strip() for level in re.split(r";|\|(?=[a-z]__)", lineage)]
    if levels[0].casefold() in ("root", "cellular organisms"):
        levels = levels[1:]
    is_taxonomy = bool(levels) and _tidy(levels[0]).casefold() in _DOMAINS

    taxa: list[Taxon] = []
    for position, level in enumerate(levels):
        rank = RANKS[position] if is_taxonomy and position < len(RANKS) else None
        if prefix := _PREFIX.match(level):
            rank = _RANK_OF_LETTER.get(prefix[2]) if prefix[2] else RANKS[min(int(prefix[1]), 7)]
        name = _tidy(level[prefix.end() :] if prefix else level)
        if _UNNAMED.fullmatch(name):
            continue
        if rank == "species" and taxa and taxa[-1].rank == "genus" and name[0].islower():
            name = f"{taxa[-1].name} {name}"  # Greengenes gives the epithet alone
        taxa.append(Taxon(rank or f"level {position + 1}", name))
    return taxa


def short_name(lineage: str) -> str:
    """The most specific name in a lineage, or "" if it has none."""
    taxa = named_taxa(lineage)
    if not taxa:
        return ""
    *above, last = taxa
    holder = next((t.name for t in reversed(above) if not _CODE.fullmatch(t.name)), "")
    if last.rank in RANKS and _CODE.fullmatch(last.name) and holder not in last.name:
        return f"{holder} {last.name}"
    return last.name


def lineages(feature_ids: Iterable[str], taxonomy: pd.Series | None) -> pd.Series:
    """Each feature's lineage: from the taxonomy, else the id if it is one, else ""."""
    known = {} if taxonomy is None else taxonomy.dropna().to_dict()
    found = {id_: str(known.get(id_, id_ if _LINEAGE.match(id_) else "")) for id_ in feature_ids}
    return pd.Series(found, dtype=object)


def name_features(feature_ids: Iterable[str], taxonomy: pd.Series | None = None) -> pd.DataFrame:
    """By id: `lineage`, a short `name` (the id, failing that), and a `label` that is unique."""
    lineage = lineages(feature_ids, taxonomy)
    names = pd.DataFrame({"lineage": lineage})
    names["name"] = pd.Series(
        [short_name(text) or id_ for id_, text in lineage.items()],
        index=lineage.index,
        dtype=object,
    )
    names["label"] = names["name"]
    for tag in (_abbreviated, lambda id_, _: id_):
        shared = names["label"].duplicated(keep=False) & (names["name"] != names.index)
        names.loc[shared, "label"] = [
            f"{name} ({tag(id_, name)})" for id_, name in names.loc[shared, "name"].items()
        ]
    return names


def _abbreviated(feature_id: str, name: str) -> str:
    """Hashes differ at their start, lineages and prefixed names at their end."""
    if feature_id.startswith(name) and (number := re.search(r"\d+$", feature_id)):
        return number[0]
    if len(feature_id) <= _LONGEST_ID_IN_LABEL:
        return feature_id
    if re.fullmatch(r"[0-9a-f]+", feature_id):
        return f"{feature_id[:6]}…"
    return f"…{feature_id[-_LONGEST_ID_IN_LABEL:]}"


def _tidy(level: str) -> str:
    return _CONFIDENCE.sub("", level).replace("_", " ").strip()
