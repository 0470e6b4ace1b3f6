"""All that exists only because of what earlier releases stored. The rest of nlilab sees the present format.

| Module | Serves | Its job |
|---|---|---|
| `old_receipts` | 0.1 to 0.3 | Reads their receipts as present ones: steps, settings, inputs and moved files |
| `faults` | 0.1, 0.2 | Tells which of their results a later release would compute differently |
| `rechecks` | Any | Tries a stored result against the present code. `wiring.due_rechecks` finds those of a config |
| `marks` | Any | Puts a caveat on a result that may be wrong, and can't be made again |
| `paper_preset` | 0.1 to 0.3 | Keeps the optimizer and the conventions that a folder was trained with |
| `directions` | 0.2 | Finds the model of a direction that was stored without a fingerprint |
| `false_classifiers` | 0.1 to 0.3 | Corrects the configs under which their saved encoders loaded as classifiers |
| `folders` | 0.1, 0.2 | Finds and keeps the folders and configs that they named or wrote differently |

The order of imports keeps `nlilab.old_records` apart, which knows how their records differ.
"""
