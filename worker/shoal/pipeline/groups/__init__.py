"""A model for each value of `input.group_by`.

`table` says which groups are held and when they go, `learner` feeds them, and `store` saves them.
"""
