"""Matplotlib figures. Each function takes ``ax=``, returns it, and never calls ``show``."""
