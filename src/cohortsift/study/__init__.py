"""A whole study: its preparation, nested cross-validation, the grid and the conclusion."""
