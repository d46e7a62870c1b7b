"""Infer the shape from a sample of records, or say why only the user can choose it.

`profile` lists what one record holds, and `fields` gathers that by path. `survey` rules out fields
and records, with `names`, `envelopes`, `bookkeeping` and `kinds`. `choice` picks from the rest.
Every choice depends on the sample alone, and follows most of its records.
"""

from shoal.formats.inference.choice import infer
from shoal.formats.inference.profile import Profile, profile
from shoal.formats.inference.result import Inference

__all__ = ["Inference", "Profile", "infer", "profile"]
