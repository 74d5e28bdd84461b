"""The set-up as one YAML file: workflows, rules and projects' configs, by key."""
