"""Subsets reach the kernel whole and come back in order, in chunks that fit the device."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mcbpso_jax.fitness import chunks
from mcbpso_jax.fitness.chunks import ItemColumns, at_narrowest, map_subsets, padded, use_chunk_size
from mcbpso_jax.fitness.scoring import in_batches
from mcbpso_jax.hardware.shaping import shaped_for

COLUMN_ITEM = np.repeat(np.arange(20), np.arange(20) % 4)
VALUES = np.random.default_rng(0).integers(1000, size=32)


def describe(data, masks, wanted):
    values, columns = data

    def kernel(widths, chosen, live):
        def at(width):
            return {"sum": jnp.sum(values[chosen[:width]] * live[:width]), "width": jnp.int32(width)}

        return at_narrowest(widths, live.sum(), at)

    return map_subsets(kernel, columns, masks, wanted, lambda width: 2**20 * width)


def described(masks):
    columns = ItemColumns(np.pad(COLUMN_ITEM, (0, 2), constant_values=-1)).holding(30, (4, 16))
    found = in_batches(None, describe, (VALUES, columns), masks, lean=True)
    np.testing.assert_array_equal(found["sum"], masks[:, COLUMN_ITEM] @ VALUES[:30])
    return found["width"]


def test_a_cpu_takes_each_subset_at_its_narrowest_width():
    rng = np.random.default_rng(0)
    masks = rng.random((600, 20)) < rng.random((600, 1))
    counts = masks[:, COLUMN_ITEM].sum(axis=1)
    np.testing.assert_array_equal(described(masks), np.select([counts <= 4, counts <= 16], [4, 16], 32))
    with use_chunk_size(7):
        assert set(described(masks[counts <= 16])) == {16}


def test_an_accelerator_narrows_only_a_large_batch():
    masks = np.tile(np.arange(20) == 3, (2000, 1))
    with shaped_for("accelerator"):
        assert set(described(masks)) == {4}
        assert set(described(masks[:30])) == {32}


@pytest.mark.parametrize(("gib", "expected"), [(256, []), (32, [4]), (1, [128])])
def test_an_accelerators_chunks_are_sized_from_its_memory(monkeypatch, gib, expected):
    monkeypatch.setattr(chunks, "accelerator_bytes", lambda: gib * 2**30)
    data, masks = (VALUES, ItemColumns(COLUMN_ITEM, (32,))), np.ones((2048, 20), bool)
    with shaped_for("accelerator"):
        program = jax.make_jaxpr(lambda *given: describe(*given))(data, masks, masks[:, 0])
    assert [step.params["length"] for step in program.eqns if step.primitive.name == "scan"] == expected


@pytest.mark.parametrize("shape", ["cpu", "accelerator"])
def test_a_few_wide_subsets_take_little_memory(shape):
    masks, columns = np.ones((300, 300), bool), ItemColumns(np.arange(300), (320,))
    with shaped_for(shape):
        program = jax.jit(describe).lower((np.arange(300), columns), masks, masks[:, 0]).compile()
    assert program.memory_analysis().temp_size_in_bytes < 2**22


def test_padding_has_few_sizes_and_wastes_at_most_a_quarter():
    sizes = np.arange(32, 4096)
    found = np.array([padded(int(n)) for n in sizes])
    assert ((found >= sizes) & (found <= 1.25 * sizes)).all()
    assert len(set(found)) <= 29


def test_no_width_is_needed_beyond_the_tables_own():
    assert ItemColumns(np.arange(256)).holding(300, (16, 48, 160)).widths == (16, 48, 160, 256)
