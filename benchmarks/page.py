"""docs/speed.md, a section at a time."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "speed.md"
INTRODUCTION = """\
# Speed and scale

`make peers bench` writes this page; each section ends with the command that renews it. Times are
wall times on one thread, with the kernels compiled. Ours is a whole `fit`, input checks included:
for a short job, the median of up to five. A peer's leaves out its start and its reading. Beside a
peer, the result is its time over ours, and moves by up to a third between runs.
`make bench ARGS=--help` lists further jobs, such as two threads, Ctrl-C and growth with size."""


def write(name, text, order, path=PAGE):
    """Replace one section, and keep the others as they were last measured."""
    _, *parts = re.split(r"<!-- (\S+) -->\n", path.read_text() if path.exists() else "")
    sections = dict(zip(parts[::2], parts[1::2], strict=True)) | {name: text}
    kept = [f"<!-- {each} -->\n{sections[each].strip()}" for each in order if each in sections]
    path.write_text("\n\n".join([INTRODUCTION, *kept]) + "\n")
