"""Subsets reach the kernel whole and come back in order, in chunks that fit the device."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mcbpso_jax.fitness import chunks
from mcbpso_jax.fitness.chunks import ItemColumns, at_narrowest, map_subsets, padded, use_chunk_size
from mcbpso_jax.fitness.scoring import in_batches
from mcbpso_jax.hardware.shaping import each, shaped_for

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


def widths_run(mapping, lanes, own_width=False):
    """The widths that the kernel really ran at, and the one that each subset's result is from."""
    columns, ran = ItemColumns(COLUMN_ITEM).holding(30, (4, 16)), set()

    def at(width):
        jax.debug.callback(lambda: ran.add(width))
        return jnp.int32(width)

    def score(masks):
        def kernel(widths, chosen, live):
            return at_narrowest(widths, live.sum(), at)

        return map_subsets(kernel, columns, masks, jnp.ones(len(masks), bool), lambda width: 1, own_width)

    with shaped_for("accelerator"):
        found = np.asarray(jax.jit(lambda lanes: mapping(score, lanes))(lanes))
    jax.effects_barrier()
    return ran, found


def mapped(function, lanes):
    return jax.vmap(function)(lanes)


def mapped_twice(function, lanes):
    return jax.vmap(jax.vmap(function))(lanes[None])[0]


@pytest.mark.parametrize("mapping", [each, mapped, mapped_twice])
def test_searches_side_by_side_run_one_width_between_them(mapping):
    lanes = np.tile(np.arange(20) == 3, (2, 600, 1))
    assert widths_run(mapping, lanes)[0] == {4}
    lanes[1, 0, 7] = True
    ran, found = widths_run(mapping, lanes)
    assert ran == {16} and (found == 16).all()


def test_a_batch_is_small_only_if_it_is_so_over_all_searches():
    lanes = np.tile(np.arange(20) == 3, (20, 30, 1))
    assert widths_run(each, lanes[:2])[0] == {30}
    assert widths_run(each, lanes)[0] == {4}


@pytest.mark.parametrize("chunk", [None, 1])
def test_subsets_that_keep_their_own_widths_run_no_other(chunk):
    lanes = np.tile(np.arange(20) == 3, (2, 3, 1))
    lanes[1, 0] = True
    with use_chunk_size(chunk):
        ran, found = widths_run(each, lanes, own_width=True)
    assert ran == {4, 30} and found.tolist() == [[4, 4, 4], [30, 4, 4]]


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
