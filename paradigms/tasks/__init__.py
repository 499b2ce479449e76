"""The standard tasks: for each paradigm, something to learn, a metric and a trivial baseline."""
