"""How much a table may hold. Each limit is far above real use, and checked before the work."""

MAX_BYTES = 1 << 30
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
#: python-calamine's own, which counts the empty cells between those that are used.
MAX_SHEET_CELLS = 100_000_000
MAX_CELL_LENGTH = 1_000_000
MAX_NAME_LENGTH = 10_000
MAX_LEVELS = 1_000
