"""The largest tables that are read."""

from mcbpso_jax.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 200_000_000
SAVE_LESS = "Save a sample of its rows, or only the columns you need."


def check_size(rows: int, columns: int) -> None:
    """Refuse a table past the limits. Readers call this as soon as they know a size."""
    for size, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise InputError(f"The table has more than {limit:,} {what}, which is the limit. {SAVE_LESS}")
