check_PROGRAMS += tests/jitter/jitter
tests_jitter_jitter_SOURCES = tests/jitter/jitter.c daemon/runtime/thread/thread.c
tests_jitter_jitter_CPPFLAGS = $(AM_CPPFLAGS)
