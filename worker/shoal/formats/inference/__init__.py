"""Infer the shape from a sample of records, or say why only the user can choose it.

`profile` lists what one record holds, and `fields` gathers that by path. `envelopes`, `names`,
`bookkeeping` and `kinds` rule fields and records out, and `choice` picks from what is left.
Every choice depends on the sample alone, and follows most of its records.
"""

from shoal.formats.inference.choice import infer
from shoal.formats.inference.profile import Profile, profile
from shoal.formats.inference.result import Inference

__all__ = ["Inference", "Profile", "infer", "profile"]
