"""Support functions, nearest points and linear programs."""
