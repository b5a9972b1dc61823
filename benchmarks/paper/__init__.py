"""The results of "Privacy-aware identification", computed afresh."""
