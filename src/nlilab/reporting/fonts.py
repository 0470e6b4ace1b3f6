"""Find installed fonts for the characters that a figure's own font lacks."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager, get_font

from nlilab.errors import InputError


@cache
def _characters(file: str) -> frozenset[str]:
    with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps, as for coloured emoji
        font = get_font(file)
        if font.scalable:
            return frozenset(map(chr, font.get_charmap()))
    return frozenset()


def _preference(file: str) -> tuple[bool, bool, str]:
    """Regular fonts come first, and among them those without serifs."""
    name = Path(file).stem.lower()
    is_styled = any(look in name for look in ("bold", "italic", "oblique", "light", "thin"))
    return is_styled, "sans" not in name, name


def families(font: str, text: str) -> tuple[list[str], set[str]]:
    """The font and then others that `text` needs, and the characters that no installed font has."""
    try:
        font_file = findfont(FontProperties(family=[font]), fallback_to_default=False)
    except ValueError:
        raise InputError(f"figures.font: matplotlib finds no font named {font!r} on this machine") from None
    chosen = [font]
    lacking = set(filter(str.isprintable, set(text))) - _characters(font_file)
    if not lacking:
        return chosen, lacking
    # Matplotlib's own list leaves out the fonts that were installed after it first ran.
    for file in sorted(findSystemFonts(), key=_preference):
        if lacking and not lacking.isdisjoint(_characters(file)):
            fontManager.addfont(file)
            chosen.append(get_font(file).family_name)
            lacking -= _characters(file)
    return chosen, lacking


def advice(lacking: set[str]) -> str:
    codes = ", ".join(f"U+{ord(character):04X}" for character in sorted(lacking)[:3])
    return (
        f"No installed font has {len(lacking)} of these characters, such as {codes}. Install Noto Sans CJK for "
        "Chinese, Japanese and Korean, or Noto Sans for other scripts (Debian: fonts-noto-cjk, fonts-noto-core). "
        "Then draw it again, in the workflow with --forcerun render_figure."
    )
