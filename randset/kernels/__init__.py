"""Compiled loops. Python validates, draws and allocates; these only compute."""
