noinst_PROGRAMS += examples/io/trickle
examples_io_trickle_SOURCES = examples/io/trickle.c
examples_io_trickle_LDADD = $(example_libs)
examples_io_trickle_LDFLAGS = -no-install
