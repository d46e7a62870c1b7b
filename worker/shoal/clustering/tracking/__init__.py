"""From groups to clusters with lasting ids: pruning, lineage, events, and when all that runs."""
