# The libraries that jobs use under `snakemake --sdm conda`. hilbertian itself is not listed:
# jobs import the copy that runs the workflow.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - anndata >=0.12
  - beautifulsoup4 >=4.13
  - biom-format >=2.1.16
  - biopython >=1.84
  - colormath >=3.0
  - h5py >=3.11
  - imagecodecs >=2024.6
  - jinja2 >=3.1
  - joblib >=1.4
  - jsonschema >=4.18
  - lazy-loader >=0.4
  - lxml >=5.0
  - matplotlib-base >=3.10
  - numba >=0.61
  - numpy >=2.0
  - pandas >=2.2
  - pillow >=10.3
  - platformdirs >=4.0
  - pot >=0.9.5
  - psutil >=5.9
  - pyarrow >=16
  - python-calamine >=0.4
  - pyyaml >=6.0
  - regex >=2024.4
  - scikit-image >=0.25
  - scikit-learn >=1.8
  - scipy >=1.15
  - tabulate >=0.9
  - threadpoolctl >=3.5
  - tifffile >=2024.8
  - pip
  - pip:
      - dendropy >=5.0 # conda-forge does not have it
      - proclimits >=0.2
