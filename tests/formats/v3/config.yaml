# The run that wrote this folder's models. They are never written again.
protocol: recommended
datasets:
  additive:
    <<: &counts {format: table, path: inputs/counts.csv, metadata: inputs/metadata.csv, label: state}
    transforms: [direct]
    covariates: [age]
    specificity: 0.8
    panel: 2
  views:
    <<: *counts
    transforms: [gaussian]
    views:
      numbers: {format: table, path: inputs/numbers.csv, values: numbers}
      points: {format: points, path: inputs/points.csv, id: sample}
  sequences:
    {format: sequences, path: inputs/sequences.fasta, metadata: inputs/metadata.csv, label: state}
split: {folds: 3, repeats: 1}
baselines: []
importance: false
association: false
