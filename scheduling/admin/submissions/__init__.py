"""What holds for every form of the admin: it acts once, and its typing is never lost.

`BaseAdmin` puts all its views through this. That a form acts only on what its author saw is for
each operation to check, from the version that the form carries.
"""
