"""Write docs/reference.md from the plugin's registration: python scripts/write_reference.py"""

import re
from pathlib import Path
from typing import Any

from q2_featsel.plugin_setup import plugin
from q2_featsel.registration.parameters import BRIEF, SELECTOR_OUTPUTS, SHARED, TABLE

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
HEADER = ["| Option | Type | Default | Meaning |", "|---|---|---|---|"]
COMMON = {**TABLE, **SHARED, **SELECTOR_OUTPUTS}


def options(action: Any) -> list[tuple[str, Any, str]]:
    """Each option's name, its specification, and its row of the table."""
    signature, rows = action.signature, []
    for prefix, specs in [
        ("i", signature.inputs),
        ("p", signature.parameters),
        ("o", signature.outputs),
    ]:
        for name, spec in specs.items():
            flag, kind = f"`--{prefix}-{name.replace('_', '-')}`", str(spec.qiime_type)
            if kind.startswith("Metadata"):
                flag = f"`--m-{name.replace('_', '-')}-file`" + ", `-column`" * ("Column" in kind)
            default = "required" if prefix != "o" else ""
            if spec.has_default():
                default = "" if spec.default is None else f"`{spec.default}`"
            cells = [
                flag,
                readable(kind),
                default,
                spec.description if spec.has_description() else "The page.",
            ]
            rows.append(
                (name, spec, "| " + " | ".join(c.replace("|", "\\|") for c in cells) + " |")
            )
    return rows


def readable(kind: str) -> str:
    def interval(match: re.Match[str]) -> str:
        low, high = match[1], match[2]
        above = "above" if "inclusive_start=False" in match[3] else "from"
        return f" {above} {low}" + ("" if high == "None" else f" to {high}")

    kind = re.sub(r" % Range\(([^,]+), ([^,)]+)([^)]*)\)", interval, kind)
    kind = re.sub(r"Str % Choices\(([^)]*)\)", lambda match: match[1].replace("'", "`"), kind)
    return re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹]", "", kind)


def is_common(name: str, spec: Any) -> bool:
    return name in COMMON and spec.description in (COMMON[name][1], BRIEF.get(name))


def render() -> str:
    actions = {name.replace("_", "-"): a for name, a in plugin.actions.items() if name[0] != "_"}
    lines = [
        "# Reference",
        "",
        "Written from the plugin's registration by `scripts/write_reference.py`. In Python, names",
        "have underscores and no prefix. Each action's `--help` has an example, and `--citations`",
        "its sources.",
        "",
        " · ".join(f"[`{name}`](#{name})" for name in sorted(actions)),
        "",
        "## Common options",
        "",
        *HEADER,
        *(row for name, spec, row in options(actions["npfs"]) if is_common(name, spec)),
    ]
    for title, action in sorted(actions.items()):
        rows = options(action)
        lines += ["", f"## {title}", "", f"**{action.name}.** {action.description}", "", *HEADER]
        lines += [row for name, spec, row in rows if not is_common(name, spec)]
        if common := [f"`{name}`" for name, spec, _ in rows if is_common(name, spec)]:
            lines += ["", f"Also the [common options](#common-options) {', '.join(common)}."]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
