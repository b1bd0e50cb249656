"""Ways in from a hospital: the DICOM node, and DICOMweb."""
