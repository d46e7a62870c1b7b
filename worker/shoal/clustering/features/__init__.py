"""What a column is, and how a raw value becomes a coordinate.

`rows` checks what users pass and `layout` applies their settings to it. `inference` reads a sample
for what the settings leave open, and `scale` turns both into the mapping that the loop applies.
"""
