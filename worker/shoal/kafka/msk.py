"""Amazon MSK's IAM login, which is SASL/OAUTHBEARER with a token from AWS's signer."""

import os
import re
from collections.abc import Mapping
from typing import Any

from shoal.errors import SettingsError, missing_extra

_MECHANISM = "AWS_MSK_IAM"  # Java's clients know it by this name.
_KEYS = ("sasl.mechanism", "sasl.mechanisms")
_REGION_IN_HOST = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")


def with_iam(options: Mapping[str, str]) -> dict[str, Any]:
    """The user's options as the client takes them. Only those that ask for IAM are changed."""
    if _MECHANISM not in map(options.get, _KEYS):
        return dict(options)
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
    except ImportError:
        raise missing_extra(f"kafka.sasl.mechanism: {_MECHANISM}", "msk") from None
    region = _region(options.get("bootstrap.servers", ""))

    def token(_: object) -> tuple[str, float]:
        text, expiry_ms = generate_auth_token(region)
        return text, expiry_ms / 1000

    try:  # The client would only report that it timed out.
        token(None)
    except Exception as error:
        # Without credentials, the signer fails on an attribute of None.
        cause = "none were found" if isinstance(error, AttributeError) else error
        raise SettingsError(
            f"kafka.sasl.mechanism: {_MECHANISM} needs AWS credentials: {cause}"
        ) from None
    others = {key: value for key, value in options.items() if key not in _KEYS}
    login = {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": token}
    return {"security.protocol": "SASL_SSL", **others, **login}


def _region(servers: str) -> str:
    if found := _REGION_IN_HOST.search(servers):
        return found[1]
    if region := os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"):
        return region
    raise SettingsError("kafka.bootstrap.servers: names no AWS region; set AWS_REGION")
