"""Every setting, and how a file, the environment and `--set` combine."""

from shoal.config.loading import load_settings
from shoal.config.settings import InputSettings, OutputTopic, Settings

__all__ = ["InputSettings", "OutputTopic", "Settings", "load_settings"]
