# Progress by stage and a closing message. A parent workflow keeps its own output and hooks.

from kbpipe.pipeline.console import Console

if workflow.is_main_process and os.path.abspath(workflow.main_snakefile) == SNAKEFILE:
    console = Console(workflow, plan)
    console.attach()

    onstart:
        console.started()

    onsuccess:
        console.succeeded()

    onerror:
        console.failed(log)
