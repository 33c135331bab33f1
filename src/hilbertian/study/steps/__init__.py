"""The stages of a study, each as a class of steps."""
