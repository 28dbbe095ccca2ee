"""Choose r for each index, pick the best bound, and bound the tail sums."""

from kbpipe.io.files import write_csv
from kbpipe.io.storage import read_columns, write_columns
from kbpipe.known.bounds.evaluation import NOTES, Evaluation
from kbpipe.pipeline.job import Job, run


def main(job: Job) -> None:
    direct, earlier = read_columns(job.inputs[0], "direct")
    evaluation = Evaluation.from_settings(job.settings)
    evaluation.skipped |= {(bound, reason): None for bound, reason in earlier["skipped"]}
    optimal = evaluation.optimal(direct, job.settings["r"])
    tails = evaluation.tails(job.settings["tails"])
    metadata = job.provenance(**evaluation.constants(), notes=NOTES)
    write_columns(job.outputs[0], "optimal", optimal, metadata)
    write_columns(job.outputs[1], "tails", tails, metadata)
    write_csv(job.outputs[2], ["bound", "reason"], evaluation.skipped)


if __name__ == "__main__":
    run(main)
