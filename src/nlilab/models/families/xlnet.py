"""XLNet. Its cls token comes last. Its positions are relative, so the side of the padding changes nothing."""

import math

from nlilab.models.family import Family

FAMILY = Family(
    summary="last",
    token_types=True,
    load_options={"use_mems_eval": False, "use_mems_train": False},
    longest_input=lambda config: math.inf,
    ends_in_dropout=True,
    jiant_separator_type=3,
)
