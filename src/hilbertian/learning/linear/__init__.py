"""The approximate SVM solver, on explicit features."""
