"""Record values to vectors, a batch at a time. No record can change how another is read."""

from shoal.config import InputSettings
from shoal.formats.decoders.base import Decoder
from shoal.formats.decoders.json import JsonDecoder
from shoal.formats.decoders.raw import RawDecoder
from shoal.formats.decoders.registered import RegisteredDecoder, Registry

__all__ = ["Decoder", "Registry", "decoder_for"]


def decoder_for(settings: InputSettings, registry: Registry | None = None) -> Decoder:
    if settings.format == "json":
        return JsonDecoder(settings)
    if settings.format in ("float32", "float64"):
        return RawDecoder(settings)
    if registry is None:
        raise ValueError(f"{settings.format} records need a registry")
    return RegisteredDecoder(settings, registry)
