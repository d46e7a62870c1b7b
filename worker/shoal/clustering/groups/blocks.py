"""Each group's block of memory, and the loop that learns a batch of many groups' rows.

Invariants:
- A block holds a packed model. Block `BLANK` is a model that has learned nothing, which also stands
  in for a group that has no memory yet.
- The model holds the `active` group. Its block is out of date if it has `changed`.
"""

from typing import Annotated, Any, Final

from numpy.typing import NDArray

from shoal.clustering.arrays import CACHE_LINE, FloatRows, Floats, Integers, record_type
from shoal.clustering.compiler.jit import helper, kernel
from shoal.clustering.compiler.structs import struct
from shoal.clustering.groups.memory import fetch, reallocate
from shoal.clustering.groups.packing import Packing, pack, packed_size, unpack
from shoal.clustering.model import Model
from shoal.clustering.online.learning import learn_rows
from shoal.clustering.online.workspace import Workspace, load_index
from shoal.clustering.tracking.lineage import number_clusters

BLANK, NO_GROUP = 0, -1
MOST_FETCHED = 2**16  # bytes
# Groups that grow in step leave holes that none of them fits into, so blocks have few sizes: this
# part of a young model's, then a young model's, and then so much more each time.
FIRST_SHARE, GROWTH = 4, 1.4
PACE_MEMORY = 1000  # vectors

BLOCK = record_type(
    ("address", "i8"),
    ("used", "i8"),
    ("room", "i8"),
    # These are for the statistics of all groups.
    ("outliers", "i8"),
    ("missing_readings", "i8"),
    ("pruned", "i8"),
    ("micro_clusters", "i4"),
    ("clusters", "i4"),
    ("weight", "f8"),
    ("noise", "f8"),
)


@struct
class Blocks:
    each: Annotated[NDArray[Any], BLOCK, 1]
    packing: Packing
    cluster_numbers: Integers  # scratch
    young_size: Final[int]
    active: int = BLANK
    changed: bool = True


@helper
def _note_statistics(blocks: Blocks, model: Model) -> None:
    block, pool = blocks.each[blocks.active], model.pool
    block.outliers, block.missing_readings = model.outliers, model.features.missing_readings
    block.pruned, block.micro_clusters = pool.pruned, pool.used
    block.clusters = number_clusters(pool.micro[: pool.top], blocks.cluster_numbers)
    weight = noise = pool.discarded
    for slot in range(pool.top):
        weight += pool.micro[slot].weight
        noise += pool.micro[slot].weight * (pool.micro[slot].cluster < 0)
    block.weight, block.noise = weight / model.clock.gain, noise / model.clock.gain


@kernel
def activate(blocks: Blocks, model: Model, number: int) -> None:
    """Bring the active group's block up to date, and make that group the active one."""
    if blocks.changed:
        block, size = blocks.each[blocks.active], packed_size(blocks.packing, model)
        if size > block.room:
            room = blocks.young_size // FIRST_SHARE
            while room < size:
                room = max(int(room * GROWTH), blocks.young_size)
            address = reallocate(block.address, room)
            if not address:
                raise MemoryError
            block.address, block.room = address, room
        block.used = size
        pack(blocks.packing, block.address)
        _note_statistics(blocks, model)
        blocks.changed = False
    if number != blocks.active and number != NO_GROUP:
        address = blocks.each[number].address
        unpack(blocks.packing, model, address if address else blocks.each[BLANK].address)
    blocks.active = number


@kernel
def learn_groups(
    blocks: Blocks,
    numbers: Integers,
    row_ids: Integers,
    model: Model,
    workspace: Workspace,
    rows: FloatRows,
    times: Floats,
    gaps: bool,
    start: int,
    report: bool,
    clusters: Integers,
    distances: Floats,
    scores: Floats,
    reasons: FloatRows,
) -> tuple[int, int]:
    """As `learn_rows`, given each row's block. The last row's group stays active."""
    clock = model.clock
    for row in range(start, len(rows)):
        if numbers[row] != blocks.active:
            activate(blocks, model, numbers[row])
        if row + 1 < len(rows) and numbers[row + 1] != blocks.active:
            following = blocks.each[numbers[row + 1]]
            for offset in range(0, min(following.used, MOST_FETCHED), CACHE_LINE):
                fetch(following.address + offset)
        if model.indexed_by != workspace.serial:
            load_index(model, workspace)
        blocks.changed, skipped = True, row_ids[row] - clock.vectors
        if clock.vectors:
            gap = max(1 + skipped - clock.skipped, 0)
            clock.rows_per_vector += (gap - clock.rows_per_vector) / min(clock.vectors, PACE_MEMORY)
        clock.skipped = skipped
        _, why = learn_rows(
            model, workspace, rows[: row + 1], times, gaps, row, report,
            clusters, distances, scores, reasons,
        )  # fmt: skip
        if why:
            return row + 1, why
    return len(rows), 0
