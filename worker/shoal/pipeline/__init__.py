"""Turns one partition's records into results, with no I/O."""

from shoal.pipeline.learner import Learner
from shoal.pipeline.outputs import DeadLetter, Outputs
from shoal.pipeline.pipeline import Pipeline

__all__ = ["DeadLetter", "Learner", "Outputs", "Pipeline"]
