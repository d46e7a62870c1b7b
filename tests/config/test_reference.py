import re
from typing import get_args

from shoal.config import load_settings
from shoal.config.clients import RESERVED_KAFKA_KEYS
from shoal.formats.records import Reason
from tests.config.reference import PAGE, table

FORMATS = PAGE.with_name("formats.md")


def test_the_table_of_settings_is_current():
    assert table() in PAGE.read_text(), "run: python -m tests.config.reference"


def test_every_refused_kafka_key_and_dead_letter_reason_is_documented():
    assert all(f"`{key}`" in PAGE.read_text() for key in RESERVED_KAFKA_KEYS)
    assert all(f"| `{reason}` |" in FORMATS.read_text() for reason in get_args(Reason))


def test_the_yaml_in_the_docs_loads(tmp_path):
    blocks = re.findall(r"```yaml\n(.*?)```", PAGE.read_text() + FORMATS.read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        (tmp_path / "shoal.yaml").write_text(block)
        assert load_settings(tmp_path / "shoal.yaml").input.topic
