"""Choose r for each index, pick the best bound, and bound the tail sums."""

from kbpipe.base.files import write_csv
from kbpipe.known.bounds.evaluation import NOTES, Evaluation
from kbpipe.pipeline.job import Job, run
from kbpipe.results.storage import read_columns, write_columns


def main(job: Job) -> None:
    direct, earlier = read_columns(job.input["direct"], "direct")
    evaluation = Evaluation.from_settings(job.settings)
    evaluation.skipped |= {(bound, reason): None for bound, reason in earlier["skipped"]}
    optimal = evaluation.optimal(direct, job.settings["r"])
    tails = evaluation.tails(job.settings["tails"])
    metadata = job.provenance(**evaluation.constants(), notes=NOTES)
    write_columns(job.output["optimal"], "optimal", optimal, metadata)
    write_columns(job.output["tails"], "tails", tails, metadata)
    write_csv(job.output["skipped"], ["bound", "reason"], evaluation.skipped)


if __name__ == "__main__":
    run(main)
