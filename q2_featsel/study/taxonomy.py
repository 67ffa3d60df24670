"""Short names for features, from lineages in the styles of the common reference databases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

RANKS = ("domain", "phylum", "class", "order", "family", "genus", "species", "strain")
_RANK_OF_LETTER = dict(zip("dpcofgst", RANKS, strict=True)) | {"k": "domain", "sk": "domain"}
_DOMAINS = {"bacteria", "archaea", "eukaryota", "eukarya", "fungi", "viruses", "viroids"}
_LONGEST_ID_IN_LABEL = 12

_PREFIX = re.compile(r"(?:D_(\d+)|([a-z]{1,2}))__")
# An id that starts with a rank, or has several levels.
_LINEAGE = re.compile(r"(D_\d+|sk|[dkpcofgst])__|[A-Za-z ]+(\(\d+\))?;")
_BARE_DOMAIN = re.compile(rf"({'|'.join(sorted(_DOMAINS))})[|.]", re.IGNORECASE)
_ROOT = re.compile(r"^((root|cellular[ _]organisms)\s*([|;]\s*|$))+", re.IGNORECASE)
_CONFIDENCE = re.compile(r"\(\d+(\.\d+)?\)$")
# Placeholders that say nothing beyond the rank above them.
_UNNAMED = re.compile(
    r"(|na|nan|none|null|other|root|cellular organisms|ambiguous taxa|bacterium|organism|sp\.?"
    r"|(uncultured|unidentified|unclassified|unassigned|unknown)\b.*"
    r"|(.* )?(metagenome|noname|unclassified)|human gut|[a-z]+ sp\.?"
    # Not "Clostridiales Family XI Incertae Sedis", which is one family among several.
    r"|(?!.*(family|subsection) ?[ivx]).*incertae ?sedis)",
    re.IGNORECASE,
)
# Codes such as UCG-002, S24-7 or Family XI mean little without the taxon that holds them.
_CODE = re.compile(r"\S*\d\S*|(Family|Subsection) [IVX]+( Incertae Sedis)?")


class Taxon(NamedTuple):
    rank: str  # one of RANKS, or "level 1" and so on in any other hierarchy
    name: str


Path = tuple[Taxon, ...]  # a taxon after all that hold it


def undotted(name: str) -> str:
    """R's column names, and LEfSe's formatted files, have dots between a lineage's levels."""
    if "." not in name or "|" in name or ";" in name:
        return name
    if _BARE_DOMAIN.match(name):
        return re.sub(r"\.+(?=[A-Za-z])", "|", name)
    return re.sub(r"\.+(?=[a-z]__)", "|", name) if name.startswith(("d__", "k__")) else name


def _levels(lineage: str) -> list[tuple[str | None, str]]:
    """Each level's rank, by its prefix or else by its place below a domain; and its text."""
    lineage = _ROOT.sub("", undotted(lineage)).rstrip("; ")
    # MetaPhlAn joins with bars; elsewhere a bar may be part of a name.
    has_bars = _BARE_DOMAIN.match(lineage) or (_PREFIX.match(lineage) and ";" not in lineage)
    texts = map(str.strip, re.split(r"[;|]" if has_bars else r";|\|(?=[a-z]__)", lineage))
    levels: list[tuple[str | None, str]] = []
    for place, text in enumerate(texts):
        if prefix := _PREFIX.match(text):
            rank = _RANK_OF_LETTER.get(prefix[2]) if prefix[2] else RANKS[min(int(prefix[1]), 7)]
            levels.append((rank, text[prefix.end() :]))
            continue
        below_domain = levels[0][0] == RANKS[0] if levels else _tidy(text).casefold() in _DOMAINS
        levels.append((RANKS[place] if below_domain and place < len(RANKS) else None, text))
    return levels


def rank_of(feature_id: str) -> str | None:
    """The rank at which a lineage ends. A function that ends in a taxon has none."""
    levels = _levels(feature_id)
    return levels[-1][0] if levels[0][0] or _PREFIX.match(feature_id) else None


def named_taxa(lineage: str) -> list[Taxon]:
    """The levels of a lineage that have a real name, broadest first."""
    taxa: list[Taxon] = []
    for place, (rank, text) in enumerate(_levels(lineage), 1):
        name = _tidy(text)
        if _UNNAMED.fullmatch(name):
            continue
        if rank == "species" and taxa and taxa[-1].rank == "genus" and name[0].islower():
            name = f"{taxa[-1].name} {name}"  # Greengenes gives the epithet alone
        taxa.append(Taxon(rank or f"level {place}", name))
    return taxa


def paths_to(taxa: Sequence[Taxon]) -> list[Path]:
    """The path to each taxon of a lineage."""
    return [tuple(taxa[: depth + 1]) for depth in range(len(taxa))]


def distinct_names(paths: Iterable[Path]) -> dict[Path, str]:
    """A name for the last taxon of each path. Homonyms of one rank say what holds them."""
    homonyms: dict[Taxon, list[Path]] = defaultdict(list)
    for path in dict.fromkeys(paths):
        homonyms[path[-1]].append(path)
    names = {}
    for taxon, sharing in homonyms.items():
        holders = _nearest_differences(sharing)
        for path, holder in zip(sharing, holders, strict=True):
            names[path] = f"{taxon.name} ({holder})" if holder else taxon.name
    return names


def _nearest_differences(paths: list[Path]) -> list[str]:
    """For each path, as few of the taxa above its end as tell it from the others."""
    above = [[taxon for taxon in path[:-1] if any(taxon not in p for p in paths)] for path in paths]
    for depth in range(1, max(map(len, above)) + 1):
        holders = [", ".join(taxon.name for taxon in taxa[-depth:]) for taxa in above]
        if len(set(holders)) == len(paths):
            return holders
    return [", ".join(f"{taxon.rank} {taxon.name}" for taxon in taxa) for taxa in above]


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
    found = {id_: str(known.get(id_, id_ if _is_lineage(id_) else "")) for id_ in feature_ids}
    return pd.Series(found, dtype=object)


def _is_lineage(name: str) -> bool:
    return bool(_LINEAGE.match(name) or (_BARE_DOMAIN.match(name) and "|" in undotted(name)))


def name_features(feature_ids: Iterable[str], taxonomy: pd.Series | None = None) -> pd.DataFrame:
    """By id: `lineage`, a short `name` (the id, failing that), and a `label` that is unique."""
    lineage = lineages(feature_ids, taxonomy)
    names = pd.DataFrame({"lineage": lineage})
    short = {text: short_name(text) for text in set(lineage)}
    names["name"] = pd.Series(
        [short[text] or id_ for id_, text in lineage.items()],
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
