# Progress by stage and a closing message. A parent workflow keeps its own output and hooks.

from kbpipe.pipeline.narrator import Narrator

if workflow.is_main_process and os.path.abspath(workflow.main_snakefile) == SNAKEFILE:
    narrator = Narrator(workflow, plan)
    narrator.attach()

    onstart:
        narrator.started()

    onsuccess:
        narrator.succeeded()

    onerror:
        narrator.failed(log)
