"""Each edit of a task, selection or config, once: lock, check, write, wake.

The admin, the API and the commands all call these. One that raises `Refused` has changed nothing.
"""
