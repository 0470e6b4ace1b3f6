# Receipts decide what is out of date (docs/reruns.md). Snakemake has no hook for that, so this wraps its planning.

from collections import Counter
from itertools import chain

from snakemake.dag import DAG

from nlilab.reruns.receipts import Ledger, Order


# File times then count for nothing. Nor does a rerun upstream, which force_outdated passes on instead.
inputflags:
    ancient,


def order_of(job):
    script = Path(job.rule.script).name
    return Order(str(job.log[0]), script, dict(job.params.items()), [*map(str, job.input)], [*map(str, job.output)])


async def force_outdated(dag, plan=DAG.update_needrun, **options):
    await plan(dag, **options)
    if dag.workflow is not workflow or not workflow.is_main_process:
        return
    ledger, causes = Ledger(RESULTS), Counter()
    for job in chain.from_iterable(dag.toposorted()):
        ours = job.log and Path(job.log[0]).is_relative_to(LOGS)
        if ours and is_idle(dag, job) and (objection := ledger.objection(order_of(job))):
            dag.forcefiles.update(job.output)
            causes[f"{job.rule.name}: {objection}"] += 1
    ledger.checksums.remember()
    if causes:
        logger.warning(messages.outdated(causes))
        await plan(dag)
    # A job that is added can need an absent file, and so add more.
    while behind := [job for job in dag.bfs(dag.depending, *dag.needrun_jobs()) if is_idle(dag, job)]:
        dag.forcefiles.update(file for job in behind for file in job.output)
        await plan(dag)


def is_idle(dag, job):
    return job.output and not (dag.needrun(job) or dag.finished(job) or dag.forcefiles.issuperset(job.output))


DAG.update_needrun = force_outdated
