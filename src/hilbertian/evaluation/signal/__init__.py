"""The one test of whether there is signal. docs/signal.md gives the method and its errors."""
