"""How strange a vector is, and why.

A vector is judged twice: against the bulk of the older data, which `renewal` sums up in a
reference, and against the `limits` of its nearest cluster. The loop gives `scores` and `reasons`.
"""
