"""What a checkpoint holds around the model's own bytes.

A partition is stored as a whole state, followed by a journal of what it has learned since.
`schema` defines format 2, `format1` reads the one before it, and `codec` turns both into objects.
`journal` records entries, and `recovery` replays them.
"""
