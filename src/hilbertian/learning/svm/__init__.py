"""The exact SVM solver, on a matrix of squared distances."""
