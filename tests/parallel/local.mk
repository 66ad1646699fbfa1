parallel_tests = tests/parallel/results tests/parallel/scheduling
check_PROGRAMS += $(parallel_tests)
TESTS += $(parallel_tests)

loop_sources = tests/parallel/loops.h tests/parallel/common.c tests/parallel/common.h
tests_parallel_results_SOURCES = tests/parallel/results.c $(loop_sources)
tests_parallel_results_LDADD = $(system_libs)
tests_parallel_results_LDFLAGS = -no-install
tests_parallel_scheduling_SOURCES = tests/parallel/scheduling.c $(loop_sources)
tests_parallel_scheduling_LDADD = $(system_libs)
tests_parallel_scheduling_LDFLAGS = -no-install

check_LTLIBRARIES += tests/parallel/loops.la
tests_parallel_loops_la_SOURCES = tests/parallel/loops.c tests/parallel/loops.h
tests_parallel_loops_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/parallel/cxx.la
tests_parallel_cxx_la_SOURCES = tests/parallel/cxx.cc
tests_parallel_cxx_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
