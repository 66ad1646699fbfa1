check_PROGRAMS += tests/jitter/jitter
