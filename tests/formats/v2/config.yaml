# The run that wrote this folder's files. They are never written again.
datasets:
  ensemble:
    format: table
    path: ../../inputs/counts.csv
    label: site
    protocol: recommended
    metrics: [tv]
    representations: [root, quantile]
    bin_weights: [relevance]
  regression:
    format: table
    path: ../../inputs/counts.csv
    label: taxonA
    ignore_columns: [site]
    task: regression
    metrics: [aitchison]
    transforms: [gaussian]
  linear:
    format: table
    path: ../../inputs/counts.csv
    label: site
    metrics: [js]
    transforms: [direct]
    solver: features
  landmarks:
    format: table
    path: ../../inputs/counts.csv
    label: site
    metrics: [chi2]
    transforms: [gaussian]
    solver: features
grid: {C: [1, 10], lambda_factor: [1]}
split: {folds: 3, repeats: 1}
baselines: [majority]
cache: cache
