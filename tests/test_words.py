"""Words in every script, from the text to the figure."""

import io
import warnings

import pandas as pd
import pytest
from matplotlib.font_manager import findSystemFonts
from matplotlib.text import Text

import nlilab
from nlilab.data.words import tokens
from nlilab.reporting import fonts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("他没有去学校。", "他 没有 去 学校 。"),
        ("猫は魚を食べない。", "猫 は 魚 を 食 べ ない 。"),
        ("แมวไม่กินปลา", "แมว ไม่ กิน ปลา"),
        ("वह नहीं गया।", "वह नहीं गया ।"),
        ("هل ذهب؟ لا، أبدا.", "هل ذهب ؟ لا ، أبدا ."),
        ("Никогда, НЕТ.", "никогда , нет ."),
        ("他doesn't。ＮＯＴ ne\xadver", "他 does n't 。 not never"),
        ("¿No vino?", "¿ no vino ?"),
        ("Bob没有iPhone, he doesn't.", "bob 没有 iphone , he does n't ."),
    ],
)
def test_a_sentence_is_split_into_its_words(text, expected):
    assert tokens(text) == tuple(expected.split())


@pytest.mark.parametrize("apostrophe", "\u2019\u2018\u02bc\uff07\u00b4`")
def test_every_apostrophe_gives_the_tokens_of_a_straight_one(apostrophe):
    text = "Ann's dog doesn't, and its owner can't."
    assert tokens(text.replace("'", apostrophe)) == tokens(text)
    assert tokens(text).count("n't") == 2


def test_the_longest_field_with_no_ascii_is_split():
    assert tokens("слово " * 16_000) == ("слово",) * 16_000


@pytest.fixture
def chinese():
    forms = {"entailment": "{}去了{}。", "neutral": "{}喜欢{}。", "contradiction": "{}没有去{}。"}
    people, places = ["老师", "医生", "学生", "工人", "司机", "警察"], ["学校", "医院", "公园", "商店", "银行"]
    rows = [
        (f"{who}昨天到了{where}。", form.format(who, where), label)
        for who in people
        for where in places
        for label, form in forms.items()
    ]
    return pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def test_an_artifact_in_chinese_is_found(chinese):
    tables = nlilab.audit(chinese).tables
    (row,) = tables["word_label_z"].query("significant and word == '没有'").itertuples()
    assert (row.label, row.count, row.total) == ("contradiction", 30, 30)
    assert tables["text_statistics"].query("label == 'contradiction'")["length_mean"].item() == 5


def test_its_glyphs_are_drawn(chinese):
    if not any("CJK" in file for file in findSystemFonts()):
        pytest.skip("needs the font Noto Sans CJK")
    figure = nlilab.audit(chinese).figures["word_label_z"]
    assert "没有" in texts(figure)
    assert "No installed font" not in " ".join(texts(figure))
    for ending in ("png", "pdf"):
        with warnings.catch_warnings(action="error"):  # Matplotlib warns of each glyph that it lacks
            figure.savefig(io.BytesIO(), format=ending)


def test_with_no_font_for_them_the_figure_says_which_to_install(chinese, monkeypatch, caplog):
    monkeypatch.setattr(fonts, "findSystemFonts", list)
    figure = nlilab.audit(chinese).figures["word_label_z"]
    assert "Install Noto Sans CJK" in " ".join(" ".join(texts(figure)).split())
    assert "fonts-noto-cjk" in caplog.text
