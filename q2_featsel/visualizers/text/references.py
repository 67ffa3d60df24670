"""Numbered references, from the plugin's own bibliography."""

from qiime2.plugin import Citations

from q2_featsel.visualizers.parts import Methods, Section

_MOST_AUTHORS = 3


class References:
    """Numbers works in the order in which a text first cites them."""

    def __init__(self) -> None:
        self._works = Citations.load("citations.bib", package="q2_featsel")
        self._numbers: dict[str, int] = {}

    def cite(self, *keys: str) -> str:
        numbers = [self._numbers.setdefault(key, len(self._numbers) + 1) for key in keys]
        return f"[{', '.join(map(str, sorted(numbers)))}]"

    def cited(self) -> list[str]:
        return [_reference(self._works[key].fields) for key in self._numbers]

    def section(self, *paragraphs: str) -> Section:
        """A page's methods: these paragraphs, then the works that they cited."""
        return Section("Methods", [Methods(paragraphs, self.cited())])


def _reference(fields: dict[str, str]) -> str:
    authors = [_author(name) for name in fields["author"].split(" and ")]
    if len(authors) > _MOST_AUTHORS or "others" in authors:
        authors = [f"{authors[0]} et al."]
    place = " ".join(filter(None, [fields.get("journal"), fields.get("volume")]))
    place += f":{fields['pages'].replace('--', '–')}" if "pages" in fields else ""
    text = f"{', '.join(authors)} ({fields['year']}). {fields['title']}. {place}."
    text += f" doi:{fields['doi']}" if "doi" in fields else ""
    return text.replace("{", "").replace("}", "")


def _author(name: str) -> str:
    family, _, given = name.partition(",")
    return f"{family} {''.join(word[0] for word in given.replace('-', ' ').split())}".strip()
