"""An audit: one model on one data set, with no job file, in the caller's own process."""
