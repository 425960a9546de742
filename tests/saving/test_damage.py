"""A damaged result is refused with the name of the damaged file."""

import json
import shutil

import pytest

from mcbpso_jax import InputError, load_result
from mcbpso_jax.study.migrations import FORMAT_VERSION
from mcbpso_jax.study.storage import _json
from tests.surveys import SAVED

# Keyed by the user's own names, or a plain account that any key may be missing from.
FREE = {"labels", "set_aside", "edges", "versions", "identity", "best"}
# What a form that was added to the front may go without.
OPTIONAL = {"note", "estimate", "recalibrated_on"}


@pytest.fixture(params=[(1, "guided"), (1, "multiswarm"), (FORMAT_VERSION, "guided")], ids=str)
def folder(request, tmp_path):
    version, method = request.param
    return shutil.copytree(SAVED / f"format-{version}" / method, tmp_path / "result")


def keys(value, path=(), seen=None):
    """(dict, key, path) for every key in some JSON. Of those that differ only by their index, the first."""
    seen = set() if seen is None else seen
    if isinstance(value, list):
        for part in value:
            yield from keys(part, (*path, part.get("origin") if isinstance(part, dict) else None), seen)
    elif isinstance(value, dict):
        for key, part in list(value.items()):
            if (*path, key) not in seen:
                seen.add((*path, key))
                yield value, key, (*path, key)
            if key not in FREE:
                yield from keys(part, (*path, key), seen)


def refusal(folder):
    try:
        load_result(folder)
    except InputError as error:
        return str(error)
    return ""


@pytest.mark.slow
def test_any_lost_misspelled_or_mistyped_key_of_the_record_is_refused(folder):
    path = folder / "result.json"
    record, accepted = json.loads(path.read_bytes()), []
    for number, (holder, key, place) in enumerate(keys(record)):
        value = holder.pop(key)
        mistyped = "text" if isinstance(value, int | float | list | dict) else [[None]]
        for damage in ({}, {key + "s_": value} if number % 2 else {key: mistyped}):
            holder.update(damage)
            path.write_text(json.dumps(record))
            added = place[0] == "front" and "search" not in place
            optional = added and ("search_scores" in place[:-1] or (key in OPTIONAL and not damage))
            if "result.json" not in refusal(folder) and not optional:
                accepted.append((place, damage))
            for name in damage:
                del holder[name]
        holder[key] = value
    path.write_text(json.dumps(record))
    assert number > 100 and accepted == [] and refusal(folder) == ""


def test_an_edited_figure_is_refused_but_another_layout_is_not(tmp_path):
    folder = shutil.copytree(SAVED / f"format-{FORMAT_VERSION}" / "guided", tmp_path / "result")
    path = folder / "result.json"
    record = json.loads(path.read_bytes())
    path.write_text(json.dumps(record, sort_keys=True, indent=4))
    assert refusal(folder) == ""
    record["evaluations"] += 1
    path.write_text(json.dumps(record))
    assert "result.json" in refusal(folder) and "digest" in refusal(folder)


@pytest.mark.slow
def test_any_lost_key_or_edit_of_the_forms_is_refused(folder):
    path = next(folder.glob("forms-*.json"))
    forms = json.loads(path.read_bytes())
    first = json.loads((folder / "result.json").read_bytes())["format_version"] == 1

    def rewritten():
        path.write_bytes(json.dumps(forms, indent=1, ensure_ascii=False).encode() if first else _json(forms))
        return refusal(folder)

    assert rewritten() == ""
    forms["F1"]["threshold"] += 1e-6
    assert path.name in rewritten()
    forms = json.loads(path.read_bytes())
    for holder, key, _ in keys(forms["F1"]):
        value = holder.pop(key)
        assert path.name in rewritten()
        holder[key] = value


@pytest.mark.parametrize(
    "edit",
    [
        lambda record: record["front"][0].update(threshold=0.4321),
        lambda record: record["front"][0].update(items=["another"]),
        lambda record: record["front"][0].update(cut_off="guessed"),
        lambda record: record["front"].pop(),
        lambda record: record["front"].append(record["front"][0]),
        lambda record: record["settings"].update(method="unknown"),
        lambda record: record["settings"].update(outer_folds=9),
        lambda record: record["identity"].pop("data"),
        lambda record: record.update(recommended="F99"),
        lambda record: record.update(forms="../elsewhere"),
        lambda record: record.update(format_version=0),
        lambda record: record.update(format_version=FORMAT_VERSION + 1),
    ],
)
def test_a_record_that_disagrees_with_itself_or_its_forms_is_refused(folder, edit):
    record = json.loads((folder / "result.json").read_bytes())
    edit(record)
    (folder / "result.json").write_text(json.dumps(record))
    assert "result.json" in refusal(folder)


def test_a_tree_that_loops_is_refused(here):
    record = json.loads((here / "multiswarm" / "result.json").read_bytes())
    record["knowledge"]["final"]["trees"][0]["left"][0] = 0
    (here / "multiswarm" / "result.json").write_text(json.dumps(record))
    assert "arrays of a tree" in refusal(here / "multiswarm")


def test_a_flipped_byte_in_the_arrays_is_refused_unless_format_1_does_not_read_it(folder):
    path, whole = next(folder.glob("*.npz")), load_result(folder)
    packed, version = path.read_bytes(), json.loads((folder / "result.json").read_bytes())["format_version"]
    for at in range(0, len(packed), len(packed) // 150):
        path.write_bytes(packed[:at] + bytes([packed[at] ^ 1 << at % 8]) + packed[at + 1 :])
        if path.name not in refusal(folder):
            assert version == 1
            for name, form in load_result(folder).forms.items():
                assert repr(form.model.arrays()) == repr(whole.form(name).model.arrays())


@pytest.mark.parametrize("pattern", ["result.json", "forms-*.json", "*.npz"])
@pytest.mark.parametrize("damage", [b"", b"[]", b"\xff\xfe\x00", None])
def test_commands_name_a_ruined_or_missing_file_with_status_2(here, mcbpso, pattern, damage):
    path = next((here / "paper").glob(pattern))
    path.unlink() if damage is None else path.write_bytes(damage)
    for line in ("predict paper survey.csv --out scores.csv", "report paper"):
        status, err = mcbpso(line)
        assert (status, err.count("\n")) == (2, 1) and path.name in err
