"""Follows the commands that `shoal check` prints."""

import shlex

from tests.broker.topics import create_topic


def commands(printed, program):
    """Each line's options, as {name: values}."""
    for line in printed.splitlines():
        if line.startswith(program):
            options = {}
            for option in line.split(" --")[1:]:
                name, *values = shlex.split(option)
                options.setdefault(name, []).extend(values)
            yield options


def create_topics(broker, printed):
    """For an input of two partitions."""
    for words in commands(printed, "kafka-topics.sh"):
        count = words["partitions"][0].replace("$INPUT_PARTITIONS", "2")
        config = dict(pair.split("=") for pair in words["config"])
        create_topic(broker, words["topic"][0], int(count), config)
