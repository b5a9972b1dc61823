"""From a confidential table to what may be published."""
