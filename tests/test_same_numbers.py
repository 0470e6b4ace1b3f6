"""The comparison that guards the stored projects must itself be able to fail."""

import shutil

import numpy as np
import pytest

from archives import ARCHIVES, unpack
from everyday_speed import differences
from nlilab.storage import read_arrays, read_table, write_arrays, write_table
from same_numbers import array_difference, costly_outputs, differing_outputs, differing_tables

PATCHES = "whole_model/binary/negation"


@pytest.fixture(scope="module")
def then(tmp_path_factory):
    unpack(ARCHIVES[-1], folder := tmp_path_factory.mktemp("stored"))
    return folder / "out"


@pytest.fixture(scope="module")
def effects(then):
    """Every stored array of numbers, but for those that hold nothing but rounding errors."""
    files = [*then.glob("whole_model/*/*/*.npz"), *then.glob("sweeps/*/*/*.npz")]
    arrays = {(file, key): values for file in files for key, values in read_arrays(file).items()}
    arrays = {name: values for name, values in arrays.items() if values.dtype.kind == "f" and values.size}
    arrays = {name: values for name, values in arrays.items() if np.ptp(values) > 1e-6}
    assert len(arrays) > 100
    return arrays


def test_a_flipped_sign_fails_in_every_array(effects):
    assert [name for name, values in effects.items() if not array_difference(values, -values)] == []


def test_a_permutation_of_the_pairs_or_the_neurons_fails_in_every_array(effects):
    for name, values in effects.items():
        for axis in range(values.ndim):
            if np.ptp(values, axis=axis).max() > 0.01 * np.abs(values).max():
                assert array_difference(values, np.roll(values, 1, axis)), (name, axis)


def test_one_flipped_effect_fails_and_rounding_passes(then):
    exact = read_arrays(then / PATCHES / "singles.npz")["exact"]
    typical = np.unravel_index(np.argsort(np.abs(exact), axis=None)[exact.size // 2], exact.shape)
    flipped = exact.copy()
    flipped[typical] *= -1
    assert array_difference(exact, flipped).startswith("1 of")
    assert array_difference(exact, exact + np.float32(2e-7)) is None


def test_a_changed_output_is_named_with_its_array(then, tmp_path):
    shutil.copytree(then / PATCHES, tmp_path / PATCHES)
    names = [name for names in costly_outputs(then).values() for name in names if name.startswith(PATCHES)]
    assert list(differing_outputs(then, tmp_path, names)) == []

    arrays = read_arrays(groups := tmp_path / PATCHES / "groups.npz")
    write_arrays(groups, arrays | {"exact": -arrays["exact"]})
    write_table(singles := tmp_path / PATCHES / "singles.tsv", read_table(singles)[::-1])
    subspaces = read_table(file := tmp_path / PATCHES / "subspaces.tsv")
    write_table(file, subspaces.assign(vector=subspaces["vector"].str.replace("-", "")))
    (tmp_path / PATCHES / "probes.npz").unlink()
    found = [line.removeprefix(f"{PATCHES}/").split(":")[0] for line in differing_outputs(then, tmp_path, names)]
    assert sorted(found) == ["groups.npz", "probes.npz", "singles.tsv", "subspaces.tsv"]


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(share=-table["share"]),
        lambda table: table.assign(share=np.roll(table["share"], 1)),
        lambda table: table.assign(share=np.nan),
        lambda table: table.drop(columns="share"),
        lambda table: table[:-1],
    ],
    ids=["sign", "permutation", "emptied", "column", "row"],
)
def test_a_changed_table_fails(then, tmp_path, change):
    for folder in ("then", "now"):
        (tmp_path / folder / "tables").mkdir(parents=True)
        for file in then.glob("tables/mediation_layers.*"):
            shutil.copy(file, tmp_path / folder / "tables")
    assert list(differing_tables(tmp_path / "then", tmp_path / "now")) == []
    write_table(file := tmp_path / "now/tables/mediation_layers.tsv", change(read_table(file)))
    assert len(list(differing_tables(tmp_path / "then", tmp_path / "now", atol=1e-5))) == 1
    assert [line.value for line in differences("a commit", tmp_path / "then", tmp_path / "now")] == [1, 0]
