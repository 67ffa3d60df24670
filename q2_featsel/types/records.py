"""The JSON record in each of our artifacts, which carries the format's version."""

import json
from pathlib import Path
from typing import Any

from qiime2.plugin import ValidationError


def write_record(path: Path, record: dict[str, Any], version: int) -> None:
    text = json.dumps({**record, "format_version": version}, default=lambda value: value.tolist())
    # JSON has no NaN or infinity.
    plain = json.loads(text, parse_constant=lambda _: None)
    path.write_text(json.dumps(plain, ensure_ascii=False), encoding="utf-8")


def read_record(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())


def check_record(path: Path, newest_version: int) -> None:
    try:
        version = int(read_record(path)["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValidationError("This is not a JSON object with a format_version.") from error
    if version > newest_version:
        raise ValidationError(
            f"This artifact has format version {version}, and this q2-featsel reads up to version "
            f"{newest_version}. Upgrade q2-featsel."
        )
