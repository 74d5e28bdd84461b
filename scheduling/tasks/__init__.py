"""What can be done to tasks, each once: lock, check, write, wake.

The admin, the API and the commands all call these. One that raises `Refused` has changed nothing.
"""
