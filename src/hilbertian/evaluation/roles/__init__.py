"""The role of each column, and the subjects and cohorts among the samples."""
