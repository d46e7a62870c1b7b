"""Which settings are secret, and how they are kept out of messages, also after a typing slip."""

import re
from collections.abc import Mapping

_SECRET_NAME = (
    r"[._](?:password|secret|passphrase|user\.info|key\.pem|auth\.token"
    r"|oauthbearer\.(?:config|extensions)|jaas\.config)"
)


def is_secret(key: str) -> bool:
    return bool(re.search(f"{_SECRET_NAME}$", key))


def holds_a_secret_setting(value: str) -> bool:
    """True if a secret's line has run into this value, as a YAML line without a colon does."""
    later_words = value.split()[1:]
    return any(is_secret(f".{re.split('[=:]', word)[0]}") for word in later_words)


def printable_key(key: str) -> str:
    """Cut a key where it stops looking like one: after a typing slip, the rest may be a secret."""
    key = re.split(r"[^\w.-]", key)[0]
    return re.sub(rf"^((?:kafka|input\.registry)\..*?{_SECRET_NAME})[^.].*", r"\1", key)


def redact(text: str, options: Mapping[str, str]) -> str:
    """A client's message without the secret options, of which it may quote any word."""
    for value in (value for key, value in options.items() if is_secret(key)):
        words = {value, *value.split(), *re.split(r"[\s=,:]+", value)}
        for word in sorted(filter(None, words), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", "***", text)
    return text
