"""What the Snakefile and the stage scripts need: jobs, paths, digests, resources."""
