"""A model for each group. All are kept packed, and take turns in one full-sized model."""
