"""`tickboard agent`: runs a command for each claimed task. It speaks HTTP, and nothing else."""
