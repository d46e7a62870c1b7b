"""`make kafka`: one Apache Kafka node until Ctrl-C. Its data goes when it stops."""

import argparse
import contextlib
import shutil
import signal
import socket
import sys
import tempfile

from tests.broker import Broker
from tests.broker.jars import programs_needed
from tests.broker.topics import create_topic

parser = argparse.ArgumentParser(prog="python -m tests.broker", description=__doc__)
parser.add_argument("--port", type=int, default=9092)
parser.add_argument("--topic", default="features", help="an input topic to create")
parser.add_argument("--partitions", type=int, default=4)
options = parser.parse_args()

if missing := [name for name in programs_needed() if not shutil.which(name)]:
    sys.exit(f"Apache Kafka needs Java 17 and Maven. Not on PATH: {', '.join(missing)}")
try:
    socket.create_server(("127.0.0.1", options.port)).close()
except OSError as error:
    sys.exit(f"Cannot listen on port {options.port}: {error.strerror}. Try --port.")

signal.signal(signal.SIGTERM, signal.default_int_handler)
with (
    contextlib.suppress(KeyboardInterrupt),
    tempfile.TemporaryDirectory(prefix="shoal-kafka-") as folder,
    Broker(folder, port=options.port, jvm=["-Xmx1g"]) as broker,
):
    create_topic(broker, options.topic, options.partitions)
    print(f"Kafka is on {broker.servers}, with the topic {options.topic}.", flush=True)
    sys.exit(broker.process.wait())
