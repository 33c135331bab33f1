# The demo: it runs offline, on data that scikit-learn and scikit-image ship.
# Only `datasets` is required; docs/config.md has every key. Relative paths start at this folder.

datasets:
  digits_recommended: # 1797 digits of 8 × 8 pixels: ink as a histogram over places
    format: builtin
    name: digits
    protocol: recommended # chooses the methods, grid and baselines, and saves an ensemble
    split: {test_fraction: 0.2} # the same test samples as below; by default all are tested

  digits: # the default protocol is the paper's: each metric, direct and Gaussian
    format: builtin
    name: digits
    similarities: # each adds rows beside the plain ones
      grid: {kind: grid, shape: [8, 8], radius: 2}
    metrics: [chi2, hellinger, js, tv] # the paper's, but for geodesic, which is not Hilbertian
    grid: # the paper's grid ends too early for these data
      C: [0.1, 1, 10, 100, 1e3]
      lambda_factor: [32, 16, 8, 4, 2, 1, 1/2, 1/4]
    baselines: [majority, random_forest] # compared, but never the winner

  photo_tiles: # only a demo: tiles of one photo are alike, so its errors flatter every method
    format: builtin
    name: photo_tiles
    space: lab # rgb or lab
    bins: 8 # per channel; the default is 16
    similarities:
      cie94: {kind: cie94, radius: 20}
    metrics: [chi2, hellinger, js, tv]
    transforms: [direct]
    baselines: [majority, random_forest]

  # photos:
  #   protocol: recommended
  #   format: images # class folders, or an archive of them; so is `texts`
  #   path: data/photos # or url:, with sha256: where one is known
  #
  # gut:
  #   protocol: recommended
  #   format: table # or biom, mtx, svmlight, npz
  #   path: otutable.txt
  #   metadata: labels.txt # joined by sample id
  #   label: diagnosis
  #   group: patient # never straddles a fold or the test split
  #   scoring: roc_auc

results: results
cache: null # the default is `cache` inside `results`; projects may share one
