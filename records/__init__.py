"""The result format: one folder per job, with `job.json` and `episodes.jsonl`. See docs/records.md."""

from pace_storage import digest, write_atomically
from records.format import FORMAT, Episode, Job, RecordError, differences, differing_settings
from records.reader import chunks_path, find_jobs, read_episodes, read_job, video_path
from records.writer import JobBusyError, JobWriter

__all__ = [
    "FORMAT",
    "Episode",
    "Job",
    "JobBusyError",
    "JobWriter",
    "RecordError",
    "chunks_path",
    "differences",
    "differing_settings",
    "digest",
    "find_jobs",
    "read_episodes",
    "read_job",
    "video_path",
    "write_atomically",
]
