"""Errors, typed by whose fault they are and what happens next."""


class ShoalError(Exception):
    """The message names the cause and is fit to show as it is. A command exits 1."""

    exit_code = 1


class SettingsError(ShoalError, ValueError):
    """A setting is unknown or impossible. A command exits 2, before it connects."""

    exit_code = 2


class InputError(ShoalError, ValueError):
    """A file, an array or a whole topic cannot be read as vectors. Nothing of it was learned."""


class StateError(ShoalError, ValueError):
    """Stored state is corrupt, or was built with settings that cannot change."""


class NewerFormatError(StateError):
    """Stored state is sound, but a later release wrote it. The remedy is to upgrade."""


class RegistryUnavailableError(ShoalError):
    """The Schema Registry gave no answer. Nothing was consumed: wait, and offer the same again."""


def missing_extra(feature: str, extra: str) -> SettingsError:
    return SettingsError(
        f"{feature} needs an extra; in shoal's folder, run: pip install '.[{extra}]'"
    )
