example_tests = \
	tests/examples/test_bench.py \
	tests/examples/test_cholesky.py \
	tests/examples/test_compare.py \
	tests/examples/test_pipeline.py \
	tests/examples/test_primes.py \
	tests/examples/test_trickle.py \
	tests/examples/test_wordcount.py
TESTS += $(example_tests)
EXTRA_DIST += $(example_tests) tests/examples/harness.py

check_LTLIBRARIES += tests/examples/miscalculate.la
tests_examples_miscalculate_la_SOURCES = tests/examples/miscalculate.c
tests_examples_miscalculate_la_LIBADD = -lm
tests_examples_miscalculate_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
