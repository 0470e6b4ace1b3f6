"""What each figure of a whole run shows, read back from its points, lines and cells."""

import io
import re

import numpy as np
import pytest
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.image import imread
from matplotlib.text import Text

from nlilab import analyses
from nlilab.data.releases.catalogue import title
from nlilab.reporting.computed_result import ComputedResult
from nlilab.reporting.figure import Style, draw, encoded
from nlilab.reporting.names import SITES, TOKENS
from test_workflow import FIGURES


@pytest.fixture
def drawn(run):
    def drawn(name):
        computed = ComputedResult.read(name, analyses.load(re.sub("activations_.*", "activations", name)), run.results)
        return draw(computed, Style()), *computed.tables

    return drawn


def text(figure):
    return " ".join(" ".join(one.get_text() for one in figure.findobj(Text)).split())


def assert_points(panel, expected):
    """Its scattered points are these rows, in any order."""
    points = [one.get_offsets().compressed() for one in panel.collections if isinstance(one, PathCollection)]
    found = np.concatenate(points).reshape(-1, 2)
    assert len(found)
    np.testing.assert_allclose(sorted(found.tolist()), sorted(expected.dropna().to_numpy().tolist()))


def assert_line(panel, label, expected):
    (line,) = (line for line in panel.lines if line.get_label() == label)
    assert len(expected)
    np.testing.assert_allclose(line.get_xydata(), expected.sort_values(expected.columns[0]))


def cells(panel):
    return next(one for one in panel.collections if isinstance(one, QuadMesh)).get_array().filled(np.nan)


@pytest.mark.full
@pytest.mark.parametrize("name", [*FIGURES, "protocols"])
def test_the_saved_files_are_the_figure_that_is_checked_here(run, drawn, name):
    figure, *_ = drawn(name)
    saved = imread(run.results / f"figures/{name}.png")
    np.testing.assert_array_equal(saved, imread(io.BytesIO(encoded(figure, Style(), "png"))))
    assert saved[..., :3].std() > 0.05
    assert b"/FontFile2" in (run.results / f"figures/{name}.pdf").read_bytes()
    assert ("SYNTHETIC" in text(figure).upper()) == (name != "protocols")
    assert not re.search(r"\bnan\b", text(figure))


def test_word_label_z(drawn):
    figure, tidy = drawn("word_label_z")
    for panel, (_, rows) in zip(figure.axes, tidy.groupby("dataset", sort=False), strict=True):
        assert_points(panel, rows[["effective_total", "share"]])
    never = tidy.query("dataset == 'base' and word == 'never' and significant").iloc[0]
    (name,) = (text for text in figure.axes[0].texts if text.get_text() == "never")
    assert (
        name.get_window_extent()
        .padded(figure.dpi / 6)
        .contains(*figure.axes[0].transData.transform((never["effective_total"], 1)))
    )


def test_neuron_effects(drawn):
    figure, tidy = drawn("neuron_effects")
    panels = np.reshape(figure.axes, (2, 2, 3))
    for row, model in enumerate(["binary", "full_binary"]):
        for strips in panels[row]:
            effect = strips[0].get_ylabel().split()[0].lower()
            for layer, panel in enumerate(strips, 1):
                rows = tidy[(tidy["model"] == model) & (tidy["layer"] == layer)].sort_values(effect, key=abs)[::-1]
                assert_points(panel, rows.assign(rank=rows.groupby("pairs").cumcount() + 1)[["rank", effect]])


def test_activations(drawn):
    figure, scores, bins = drawn("activations_binary")
    best = scores.iloc[0]
    assert " ".join(figure.axes[0].get_title().split()) == f"Neuron {best['neuron']} (score {best['score']:.2f})"
    bins = bins.merge(scores[:1][["pairs", "layer", "neuron"]]).groupby(["polarity", "prediction"])["count"]
    shapes = [one.get_paths()[0].vertices for one in figure.axes[0].collections]
    assert [shape[:, 1].max() for shape in shapes] == list(bins.max())
    assert bins.sum().sum() == 2 * 30


def test_mediation_layers(drawn):
    figure, tidy = drawn("mediation_layers")
    tokens, neurons, heads, _ = figure.axes
    assert_line(tokens, TOKENS["shared"], tidy.query("mediator == 'tokens' and tokens == 'shared'")[["block", "share"]])
    assert_points(neurons, tidy.query("mediator == 'best_neuron'")[["block", "share"]])
    for head in tidy.query("mediator == 'head'").itertuples():
        assert cells(heads)[int(head.unit), head.block - 1] == head.share
    assert f"Total effect: {tidy['total'][0]:+.3f}" in text(figure)


def test_mediation_positions(drawn):
    figure, tidy = drawn("mediation_positions")
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    shown = [cells(figure.axes[0])[names.index(TOKENS[row.tokens]), row.block - 1] for row in tidy.itertuples()]
    np.testing.assert_array_equal(shown, tidy["share"])


def test_mediation_groups(drawn):
    figure, tidy = drawn("mediation_groups")
    for panel, (site, rows) in zip(figure.axes, tidy.groupby("site", sort=False), strict=True):
        assert panel.get_title().startswith(SITES[site])
        assert_line(panel, "Top neurons together (exact)", rows.query("curve == 'joint'")[["size", "share"]])
        random = rows.query("curve == 'random'")[["size", "share"]]
        assert_line(panel, "Random neurons of the same blocks (exact)", random)


def test_negation_probes(drawn):
    figure, tidy = drawn("negation_probes")
    rows = tidy.query("probe == 'sparse' and site == 'residual' and tokens == 'summary' and size == 1")
    assert_line(figure.axes[0], "1 neuron", rows[["block", "accuracy"]])


def test_screen_agreement(drawn):
    figure, tidy = drawn("screen_agreement")
    for panel in figure.axes:
        assert_points(panel, tidy[tidy["site"].map(SITES) == panel.get_title()][["exact", "estimated"]])


def test_protocols(drawn):
    figure, tidy = drawn("protocols")
    for panel, (protocol, rows) in zip(figure.axes, tidy.groupby("protocol", sort=False), strict=True):
        assert panel.get_title() == title(protocol)
        assert all(sentence in text(panel) for sentence in rows["text"])
