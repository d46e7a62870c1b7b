import sys

from tests.clustering.storage import FOLDER, generate

(name,) = sys.argv[1:]
with (FOLDER / f"{name}.msgpack.gz").open("xb") as file:
    file.write(generate())
