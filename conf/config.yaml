# Default settings. Parameters of algorithms and problems (n, rate, mu, ...) are in parameters.yaml, and the
# settings of a run (start, noise, ...) in run_settings.yaml.
defaults:
  - _self_
  - cluster: local

algorithm: null
problem: null
runs: 100
precision: null
max_runs: null  # a million
seed: 0
budget: null
until: solved
tolerance: 0.01
engine: auto
trace: compact
observe: null
out: null
report: true
conjectures: {}
labels: null
figures: null
harmless_edit: []
redo: null
