"""The rows of a dataset to use as inducing points."""

from kbpipe.config.data import Request
from kbpipe.empirical.answers.landmarks import landmark_table, landmarks_or_reason
from kbpipe.empirical.sample import read_sample
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import read_record, write_record
from kbpipe.results.tables import write_frame


def main(job: Job) -> None:
    request = job.options(Request)
    if job.input:  # a sharded dataset offers a random sample of its rows
        survey, excerpts = (read_record(job.input[name])[0] for name in ("survey", "excerpts"))
        sample = survey.fitted(request).of_chunk(excerpts.typical)
    else:
        sample = read_sample(job.settings["path"], request)
    landmarks = landmarks_or_reason(sample)
    metadata = job.provenance(reason=landmarks if isinstance(landmarks, str) else None)
    write_frame(job.output["table"], "landmarks", landmark_table(landmarks), metadata)
    write_record(job.output["answer"], landmarks, job.provenance())


if __name__ == "__main__":
    run(main)
