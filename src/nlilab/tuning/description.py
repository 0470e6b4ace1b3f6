"""A training in words, for its report and its model card."""

from nlilab.records import TuningRecord
from nlilab.wording import counted, listed


def trained_name(run: TuningRecord) -> str:
    return f"{run['model']} trained on {listed(data['title'] for data in run['taught'])}"


def how_it_was_trained(run: TuningRecord) -> str:
    sets = listed(f"{data['title']} ({counted(data['rows'], 'row')})" for data in run["taught"])
    epochs = counted(run["settings"]["epochs"], "epoch")
    rehearsed = run["rehearsed"]
    if run["head"]["is_new"]:
        return f"{run['head']['why']} It was trained for {epochs} on {sets}."
    training = f"The model {run['model']} kept its head, and was trained for {epochs} on {sets}."
    if not rehearsed["rows"]:
        return f"{training} It rehearsed nothing, so it may have lost skills that no test set here shows."
    return (
        f"{training} It also rehearsed its own answers on {counted(rehearsed['rows'], 'row')} of {rehearsed['title']}."
    )
