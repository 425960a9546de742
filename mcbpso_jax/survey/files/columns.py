"""A grid's columns as numbers or words."""

from collections.abc import Sequence
from typing import overload

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcbpso_jax.survey.files.grid import Grid
from mcbpso_jax.survey.files.lines import as_numpy

# Numbers that lose nothing as floats. Not 007 or a 20-digit code, which may be identifiers.
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$"


class GridColumns:
    """A grid that is indexed as a DataFrame is, and converts only the columns that are asked for."""

    def __init__(self, grid: Grid) -> None:
        self._grid, self._places = grid, {name: place for place, name in enumerate(grid.names)}
        self.columns = list(self._places)
        self.shape = len(grid.codes), len(self.columns)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    @overload
    def __getitem__(self, names: str) -> pd.Series: ...
    @overload
    def __getitem__(self, names: list[str]) -> pd.DataFrame: ...
    def __getitem__(self, names: str | list[str]) -> pd.Series | pd.DataFrame:
        return self._typed([names])[names] if isinstance(names, str) else self._typed(names)

    def _typed(self, names: Sequence[str]) -> pd.DataFrame:
        """Columns of plain numbers as numbers, and all others as the text that they hold."""
        codes = self._grid.codes.T[[self._places[name] for name in names]]
        used = np.zeros(len(self._grid.texts), bool)
        used[codes] = True
        texts = pc.utf8_trim_whitespace(self._grid.texts.filter(used))
        place = np.cumsum(used, dtype=np.int32) - 1
        texts = pc.if_else(pc.equal(texts, ""), None, texts)
        plain = pc.match_substring_regex(texts, _PLAIN_NUMBER).fill_null(True)
        numbers, is_plain = as_numpy(pc.if_else(plain, texts, None).cast(pa.float64())), as_numpy(plain)
        words = numbers if is_plain.all() else as_numpy(texts)
        columns = zip(names, map(place.take, codes), strict=True)
        typed = {name: (numbers if is_plain[index].all() else words)[index] for name, index in columns}
        return pd.DataFrame(typed, index=pd.RangeIndex(self.shape[0]))
