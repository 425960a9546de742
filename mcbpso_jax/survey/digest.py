"""Telling a survey's own table from any other, however it is saved and whatever its order."""

import base64
import hashlib
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd

from mcbpso_jax.errors import InputError
from mcbpso_jax.structs import Struct
from mcbpso_jax.survey.notes import listing
from mcbpso_jax.survey.survey import Survey

OUTCOME, WEIGHTS, GROUPS, STRATA = "the outcome", "the weights", "the groups", "the strata"
FOR_NEW_ROWS = " For new rows, use `validate`."


class TableDigest(Struct, frozen=True):
    """Sums of hashes, from which no row can be read back.

    Attributes:
        columns: for each column, of its values with each row's outcome.
        rows: of the whole rows.
        order: each row's place among the rows sorted by their hashes, compressed.
    """

    columns: dict[str, str]
    rows: str
    order: str


def _mixed(values: np.ndarray) -> np.ndarray:
    """The finaliser of the SplitMix64 generator, which sends near values far apart."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def _hash(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()))


def _cells(name: str, numbers: np.ndarray, words: tuple[np.ndarray, list[str]] | None) -> np.ndarray:
    """A hash of each row's value. Numbers count to single precision, which is all that some formats keep."""
    with np.errstate(over="ignore"):
        values = (np.nan_to_num(numbers) + 0.0).astype(np.float32).view(np.uint32).astype(np.uint64)
    if words is not None:
        values += np.array([_hash(word) for word in words[1]])[words[0]]
    return _mixed(values + _hash(name))


def _sum(hashes: np.ndarray) -> str:
    return f"{int(_mixed(hashes).sum()):016x}"[:10]


def _summed(survey: Survey) -> tuple[dict[str, str], str, np.ndarray]:
    """The digests of the columns and of the rows, and the rows' positions in the order of their hashes."""
    outcome = _cells(OUTCOME, survey.y.astype(float), None)
    columns, rows = {OUTCOME: _sum(outcome)}, outcome.copy()
    design = {WEIGHTS: survey.weights, STRATA: survey.strata}
    given = ((name, values, None) for name, values in design.items() if values is not None)
    for name, numbers, words in (*given, *survey.contents()):
        cells = _cells(name, numbers, words)
        columns[name], rows = _sum(cells + outcome), rows + cells
    rows, groups = _mixed(rows), np.zeros(len(rows), int)
    whole = np.zeros_like(rows)
    if survey.groups is not None:
        groups = pd.factorize(survey.groups)[0]
        np.add.at(whole, groups, rows)
        whole = whole[groups]
    columns[GROUPS] = _sum(_mixed(whole) + rows)
    # Rows that differ in nothing else may still be in different subgroups.
    labels = [np.unique(survey.subgroups[name], return_inverse=True)[1] for name in sorted(survey.subgroups)]
    return columns, _sum(rows), np.lexsort((*labels, rows, groups, whole))


def digest_of(survey: Survey) -> TableDigest:
    """What `as_digested` needs to know the survey's table again."""
    columns, rows, order = _summed(survey)
    places = np.argsort(order).astype("<u4").view(np.uint8).reshape(-1, 4).T
    return TableDigest(columns, rows, base64.b64encode(zlib.compress(places.tobytes())).decode())


def another_table(reason: str) -> InputError:
    """The refusal of a table that is not the study's own."""
    return InputError(f"These are not the study's data: {reason}.{FOR_NEW_ROWS}")


def as_digested[S: Survey](survey: S, digest: TableDigest) -> S:
    """The survey with its rows in the order of the one that was digested. Any other table is refused."""
    places = np.frombuffer(zlib.decompress(base64.b64decode(digest.order)), np.uint8).reshape(4, -1)
    if places.shape[1] != len(survey.y):
        raise another_table(f"they have {len(survey.y):,} rows, and the study had {places.shape[1]:,}")
    columns, rows, order = _summed(survey)
    differ = [name for name in digest.columns | columns if columns.get(name) != digest.columns.get(name)]
    if OUTCOME in differ:
        raise another_table(f"the outcome, {survey.outcome.name}, differs")
    if named := [name for name in differ if name != GROUPS]:
        every = len(named) > 2 and len(differ) == len(columns) - 1
        other = f", or else the outcome, {survey.outcome.name}, does" * every
        raise another_table(f"they differ in {listing(named)}{other}")
    if rows != digest.rows:
        raise another_table("each column has the same values, but in other people's rows")
    if differ:
        raise another_table(f"they differ in {GROUPS}")
    positions = order[np.ascontiguousarray(places.T).view("<u4").ravel()]
    if (positions == np.arange(len(positions))).all():
        return survey
    survey = survey.take(positions)
    return survey if survey.groups is None else replace(survey, groups=pd.factorize(survey.groups)[0])
