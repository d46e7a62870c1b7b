"""The table of settings in docs/configuration.md. `python -m tests.config.reference` updates it."""

import json
import re
from datetime import timedelta
from pathlib import Path
from typing import Literal, get_args, get_origin

from shoal.config.loading import describe_settings

PAGE = Path(__file__).parents[2] / "docs" / "configuration.md"


def table():
    lines = ["| key | default | meaning |", "| --- | --- | --- |"]
    for key, field in describe_settings():
        default, meaning = field.default, field.description
        if get_origin(field.annotation) is Literal:
            meaning += f" One of {', '.join(f'`{name}`' for name in get_args(field.annotation))}."
        limits = {n: getattr(m, n) for m in field.metadata for n in ("ge", "le") if hasattr(m, n)}
        if len(limits) == 2:
            meaning += f" From {limits['ge']:,} to {limits['le']:,}."
        if isinstance(default, timedelta):
            default = f"{default.total_seconds():g}s"
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`".replace('"', "")
        lines.append(f"| `{key}` | {shown} | {meaning} |")
    return "\n".join(lines) + "\n"


def updated_page():
    return re.sub(r"\| key \| default .*\n(\|.*\n)*", lambda _: table(), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(updated_page())
