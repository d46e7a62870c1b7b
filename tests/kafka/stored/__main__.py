import sys

from tests.kafka.stored import FOLDER, generate

(name,) = sys.argv[1:]
with (FOLDER / f"{name}.msgpack.gz").open("xb") as file:
    file.write(generate())
