import sys

from tests.clustering.storage import FOLDER, generate, generate_groups

(name,) = sys.argv[1:]
for folder, make in (FOLDER, generate), (FOLDER / "groups", generate_groups):
    with (folder / f"{name}.msgpack.gz").open("xb") as file:
        file.write(make())
