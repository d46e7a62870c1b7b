"""Send made-up readings from three kinds of machine, later a fourth, and at last one that failed.

python examples/producer.py localhost:9092 machines
"""

import json
import random
import sys

from confluent_kafka import Producer

brokers, topic = sys.argv[1:]
KINDS = {"pump": (40, 1500), "fan": (25, 900), "press": (70, 300)}

producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})


def check(error, _record):
    if error:
        sys.exit(f"not delivered: {error.str()}")


def send(machine, temperature, rpm):
    reading = {"machine": machine, "temperature": temperature, "rpm": rpm}
    producer.produce(topic, json.dumps(reading), key=machine, on_delivery=check)
    producer.poll(0)


random.seed(0)
for sent in range(3000):
    if sent == 2000:
        KINDS["drill"] = (55, 2400)
    kind, (temperature, rpm) = random.choice(list(KINDS.items()))
    send(f"{kind}-{random.randrange(20)}", random.gauss(temperature, 1), random.gauss(rpm, 20))
send("pump-7", 240, 0)
if undelivered := producer.flush(30):
    sys.exit(f"{undelivered} records were not delivered")
