"""Catches slips on the command line before the parser does, since it would quote a password."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from typer.core import TyperCommand

from shoal.errors import SettingsError

_CLIENT_SETTING = re.compile(r"-*((?:kafka|input\.registry|sasl|ssl)\.[\w.]+|SHOAL_\w+)[=:]")


def refuse_misplaced_settings(arguments: Sequence[str]) -> None:
    for before, argument in pairwise(["", *arguments]):
        if before == "--set":
            if "=" not in argument:
                from shoal.config.loading import missing_equals

                raise missing_equals(argument)
        elif before != "--brokers" and (found := _CLIENT_SETTING.match(argument)):
            raise SettingsError(f"{found[1]}: a setting is written as --set KEY=VALUE")


class QuietCommand(TyperCommand):
    """It counts the arguments that are left over, and does not show them."""

    allow_extra_args = True

    def invoke(self, ctx: Any) -> Any:
        if ctx.args:
            raise SettingsError(
                f"{ctx.info_name}: got {len(ctx.args)} more argument(s) than it takes. "
                "A setting is written as --set KEY=VALUE, in quotes if it holds a space"
            )
        return super().invoke(ctx)
