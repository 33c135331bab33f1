"""All that the library knows of Snakemake."""
