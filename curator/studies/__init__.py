"""Study files: the public facts that a calibration or a release needs."""
