"""Jobs that have failed. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..._chart.observe.last_words import LastWords
from ..._core.findings import WARNING, Finding
from ..._core.text import sentence
from ..census import Census, Job
from ..patience import error

CODES = {
    "job_failed": """
        The last Job of a CronJob, or the hook of a failed release, has failed or keeps failing. The message ends with
        its log. For any other Job it is a warning, and while that one is still trying the cluster is not `healthy`.
    """,
}


def failed_jobs(jobs: Iterable[Job], suspended: Collection[str]) -> list[Job]:
    """Return the failed Jobs. Of a CronJob's only the last to have ended counts, and none if it is `suspended`."""
    ended = sorted((each for each in jobs if each.failure or each.has_succeeded), key=lambda each: each.created)
    last = {each.owner: each for each in ended}
    return [job for owner, job in reversed(last.items()) if job.failure and owner not in suspended]


def job_finding(job: Job, census: Census) -> Finding:
    """Return the finding of a failed Job."""
    words = census.last_words.get(job.owner, LastWords())
    name, kubectl = job.workload.name, f"kubectl -n {job.workload.namespace}"
    advice = words.advice or f"See why: {kubectl} describe job {name}."
    if job.cron_job:
        message = f"Its last Job, {name}, has failed. {sentence(job.failure)}{words.text}"
        again = f"`{kubectl} create job --from=cronjob/{job.cron_job} {name[:57]}-again`"
        return error("job_failed", job.owner, message, f"{advice} Then wait for its next run, or start one: {again}")
    message = f"It has failed. {sentence(job.failure)}{words.text}"
    remedy = f"{advice} Once that is dealt with: `{kubectl} delete job {name}`"
    return replace(error("job_failed", job.owner, message, remedy), severity=WARNING, undecided=job.is_active)
