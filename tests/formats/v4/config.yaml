# The models were trained with these keys, on 60 simulated samples like those of inputs/.
protocol: recommended
baselines: []
association: false
importance: false
split: {folds: 3, test_fraction: 0.3}
datasets:
  additive:
    path: counts.csv
    metadata: metadata.csv
    label: status
    transforms: [direct]
    panel: 3
    covariates: [age]
  regression: {path: counts.csv, metadata: metadata.csv, label: ph, task: regression}
  survival: {path: counts.csv, metadata: metadata.csv, label: days, event: died, task: survival}
  texts: {path: texts.csv, metadata: metadata.csv, label: status, text: text}
  points: {path: points.csv, metadata: metadata.csv, label: status, format: points,
    id: sample}
  cells: {path: cells.csv, metadata: metadata.csv, label: status, format: points,
    id: sample, cell_type: cell_type}
