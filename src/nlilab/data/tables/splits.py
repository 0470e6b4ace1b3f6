"""Where these names were. It is on its way out."""

from nlilab.data.tables.opened_table import Opened, described, open_file, save
from nlilab.data.tables.pair_edits import unedited
from nlilab.data.tables.remarks import same_text, save_remarks

__all__ = ["Opened", "described", "open_file", "same_text", "save", "save_remarks", "unedited"]
