"""What the Snakefile and its scripts need: the plan of jobs, their costs and their receipts."""
