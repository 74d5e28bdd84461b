"""Fitting into a Django site: its checks, its address, and what `migrate` installs."""

from pathlib import Path

INSTALLED_IN = Path(__file__).resolve().parents[2]  # the folder that holds our packages
