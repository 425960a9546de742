"""The lines of a text file or a worksheet, with each cell as a code for its text.

A survey gives the same few answers in row after row. So a cell takes at most four bytes, and whatever is
asked of a text is asked once.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A line's number in the file, and its cells.
type Line = tuple[int, Sequence[str]]


def as_numpy(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


def spelled(texts: pa.Array, codes: np.ndarray) -> np.ndarray:
    """The texts that codes stand for, in the codes' shape."""
    return as_numpy(texts.take(codes.ravel())).reshape(codes.shape)


def is_filled(texts: pa.Array) -> np.ndarray:
    """Which texts hold more than space."""
    return as_numpy(pc.not_equal(pc.utf8_trim_whitespace(texts), ""))


@dataclass(frozen=True)
class Lines:
    """Lines of any widths.

    Attributes:
        numbers: (lines,) each one's number in the file.
        widths: (lines,) how many cells each has.
        reaches: (lines,) how many up to the last that is filled.
        codes: (cells,), line after line: each cell's place in `texts`.
        texts: what the cells hold. A text may be listed more than once.
    """

    numbers: np.ndarray
    widths: np.ndarray
    reaches: np.ndarray
    codes: np.ndarray
    texts: pa.Array

    @classmethod
    def coded(cls, numbers: np.ndarray, widths: np.ndarray, codes: np.ndarray, texts: pa.Array) -> "Lines":
        ends = np.cumsum(widths)
        filled = np.append(-1, np.flatnonzero(is_filled(texts).take(codes)))
        last = filled[np.searchsorted(filled, ends) - 1]
        reaches = np.maximum(last + 1 - (ends - widths), 0)
        return cls(numbers, widths, reaches, codes.astype(np.min_scalar_type(len(texts))), texts)

    @classmethod
    def of(cls, lines: Sequence[Line]) -> "Lines":
        numbers, widths = np.array([(number, len(cells)) for number, cells in lines], int).reshape(-1, 2).T
        flat = list(chain.from_iterable(cells for _, cells in lines))
        encoded = pa.array(flat, pa.large_string()).dictionary_encode()
        return cls.coded(numbers, widths, as_numpy(encoded.indices), encoded.dictionary)

    @classmethod
    def joined(cls, parts: Iterable["Lines"]) -> "Lines":
        every = [cls.of([]), *parts]
        codes, cell, text = np.empty(sum(len(part.codes) for part in every), np.int32), 0, 0
        for part in every:
            np.add(part.codes, text, out=codes[cell : cell + len(part.codes)], dtype=np.int32)
            cell, text = cell + len(part.codes), text + len(part.texts)
        return cls(
            np.concatenate([part.numbers for part in every]),
            np.concatenate([part.widths for part in every]),
            np.concatenate([part.reaches for part in every]),
            codes,
            pa.concat_arrays([part.texts for part in every]),
        )

    @cached_property
    def starts(self) -> np.ndarray:
        """(lines,) where each begins in `codes`."""
        return np.cumsum(self.widths) - self.widths

    def cells(self, place: int) -> list[str]:
        return spelled(self.texts, self.codes[self.starts[place] :][: self.widths[place]]).tolist()

    def head(self, most: int) -> list[Line]:
        return [(number, self.cells(place)) for place, number in enumerate(self.numbers[:most].tolist())]

    def block(self, places: np.ndarray, width: int) -> np.ndarray:
        """int32 (places, width): the first codes of some lines, which have that many. It may be a view."""
        starts, codes = self.starts[places], self.codes.astype(np.int32, copy=False)
        if len(starts) and (np.diff(starts) == width).all():
            return codes[starts[0] : starts[-1] + width].reshape(-1, width)
        return np.lib.stride_tricks.sliding_window_view(codes, width)[starts]
