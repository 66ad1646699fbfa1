noinst_PROGRAMS += examples/placement/placement
examples_placement_placement_SOURCES = examples/placement/placement.c
examples_placement_placement_LDADD = $(example_libs)
examples_placement_placement_LDFLAGS = -no-install

TESTS += tests/cli/test_placement_example.py
EXTRA_DIST += tests/cli/test_placement_example.py
