# The keys of a config, with their types and limits. docs/config.md explains them.
$schema: https://json-schema.org/draft/2020-12/schema
type: object
required: [datasets]
additionalProperties: false

$defs:
  text: &text {type: string, minLength: 1}
  texts: &texts {type: array, items: {type: string}}
  files: &files {type: [string, array], minLength: 1, items: *text, minItems: 1, maxItems: 1000}
  positive: &positive {type: number, exclusiveMinimum: 0, maximum: 1.0e+30}
  positives: &positives {type: array, items: *positive, minItems: 1, maxItems: 100}
  numbers: &numbers {type: array, items: {type: number}, maxItems: 10000}
  column: &column {type: [string, integer], minimum: 1, minLength: 1}

  # What a data set may override.
  protocol: &protocol
    protocol: {type: string, enum: [paper, recommended]}
    metrics:
      type: array
      minItems: 1
      maxItems: 200
      items:
        type: [string, object]
        additionalProperties: false
        properties:
          name: *text
          alpha: {type: number}
          beta: {type: number}
          frequencies: *numbers
          weights: *numbers
    representations: {<<: *texts, minItems: 1}
    bin_weights:
      type: array
      minItems: 1
      items: {type: string, enum: [none, idf, relevance]}
    min_prevalence: {type: number, minimum: 0, exclusiveMaximum: 1}
    transforms:
      type: array
      minItems: 1
      items: {type: string, enum: [direct, gaussian]}
    grid:
      type: object
      additionalProperties: false
      properties: {C: *positives, lambda_factor: *positives}
    split:
      type: object
      additionalProperties: false
      properties:
        test_fraction: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
        folds: {type: integer, minimum: 2, maximum: 1000}
        repeats: {type: integer, minimum: 1, maximum: 1000}
        outer_folds: {type: integer, minimum: 2, maximum: 1000}
        seed: {type: integer, minimum: 0, maximum: 4294967295}
    duplicates: {type: string, enum: [together, ignore]}
    scoring: {type: string, enum: [error, balanced_error, roc_auc, mse, c_index]}
    class_weight: {type: [string, "null"], enum: [balanced, null]}
    baselines:
      type: array
      items: {type: string, enum: 
          [majority, random_forest, lasso, tfidf_svm, covariates, cluster_forest, summary_forest,
           kmer_svm, embedding_logistic]}
    solver: {type: string, enum: [exact, features, auto]}
    ensemble: {type: boolean}
    importance: {type: boolean}
    association: {type: boolean}
    depth: &depth {type: string, enum: [auto, keep]}
    specificity: &share {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
    sensitivity: *share
    panel: {type: integer, minimum: 1, maximum: 1000}

  # How files are read, for a data set and for each of its views.
  reading: &reading
    format:
      type: string
      enum: [reuters, webkb, corel1000, images, texts, npz, table, biom, mtx, hdf5, svmlight,
             points, sequences, builtin]
    path: *text
    id: *column
    text: *column

    values: {type: string, enum: [counts, numbers]}
    header: {type: boolean}
    delimiter:
      type: string
      pattern: '^([\s\S]|\\t|[Tt]ab|TAB|[Ss]pace|SPACE)$'
      title: one character, tab or space
    quote: {type: string, maxLength: 1}
    encoding: *text
    orientation: {type: string, enum: [rows, columns]}
    ignore_columns: {type: array, items: *column}
    layout: *text
    bin_columns: {type: array, items: *column}
    value: *column
    taxonomy: *text
    level: *text

    min_df: {type: integer, minimum: 1}
    stop_words: {type: [array, string], items: {type: string}}
    token_pattern: *text

    space: {type: string, enum: [rgb, lab]}
    bins: {type: integer, minimum: 2, maximum: 64}
    texture: {type: boolean}
    bit_depth: {type: integer, minimum: 8, maximum: 16}
    embedding: *text

    channels: *texts
    obsm: *text
    compensate: {type: boolean}
    range: {type: number, minimum: 0}
    cofactor: {type: number, minimum: 0}
    cell_type: *column
    sample: {type: string, enum: [record, file]}
    id_pattern: *text

  similarity: &similarity
    type: object
    required: [kind]
    additionalProperties: false
    properties:
      kind: {type: string, enum: [cie94, grid, coordinates, matrix, tree]}
      radius: *positive
      shape: {type: array, items: {type: integer, minimum: 1}, minItems: 1}
      path: *text
      repair: {type: string, enum: [clip]}

properties:
  <<: *protocol
  results: {<<: *text}
  cache: *text
  datasets:
    type: object
    minProperties: 1
    additionalProperties:
      type: object
      required: [format]
      additionalProperties: false
      properties:
        <<: [*protocol, *reading]
        url: {type: string, pattern: "^(https?|ftp)://", title: "an http, https or ftp address"}
        sha256: {type: string, pattern: "^[0-9a-fA-F]{64}$", title: 64 hexadecimal digits}
        name: {type: string, enum: [digits, photo_tiles]}
        path: *files
        test_path: *text
        tree: *text
        positive: *text
        similarities: {type: object, additionalProperties: *similarity}

        metadata: *files
        test_metadata: *text
        label: *column
        group: *column
        holdout: *column
        cohort: *column
        covariates: {type: array, items: *column}
        task: {type: string, enum: [classification, regression, survival]}
        event: *column
        not_confounders: *texts
        views:
          type: object
          maxProperties: 20
          additionalProperties:
            type: object
            required: [format, path]
            additionalProperties: false
            properties: {<<: *reading, depth: *depth}

        where: {type: object, additionalProperties: {<<: *texts, minItems: 1}}
        classes:
          <<: *texts
          type: [array, object]
          minItems: 2
          minProperties: 2
          additionalProperties: {<<: *texts, minItems: 1}
        min_class_size: {type: integer, minimum: 1}
        min_total: {type: number, minimum: 0}
