noinst_PROGRAMS += tests/bench/bench
tests_bench_bench_SOURCES = \
	tests/bench/arithmetic.h \
	tests/bench/array_workloads.c \
	tests/bench/basic_workloads.c \
	tests/bench/bench.c \
	tests/bench/beside/client.c \
	tests/bench/beside/client.h \
	tests/bench/daemon.c \
	tests/bench/daemon.h \
	tests/bench/graph_workloads.c \
	tests/bench/tree_workloads.c \
	tests/bench/trial.c \
	tests/bench/trial.h \
	tests/bench/workloads.h
tests_bench_bench_LDADD = tests/bench/librace.la tests/bench/libdoubles.la tests/bench/libkeys.la \
	tests/bench/beside/libcase.la $(example_libs) tests/system/libdaemon.la
tests_bench_bench_LDFLAGS = -no-install
EXTRA_tests_bench_bench_DEPENDENCIES = \
	tests/bench/beside_kernels.la \
	tests/bench/graph_kernels.la \
	tests/bench/kernels.la \
	tests/bench/loop_kernels.la \
	tests/bench/second_kernels.la \
	tests/bench/sort_kernels.la \
	tests/bench/tree_kernels.la

noinst_LTLIBRARIES += tests/bench/librace.la
tests_bench_librace_la_SOURCES = tests/bench/race.c tests/bench/race.h

noinst_LTLIBRARIES += tests/bench/libtally.la
tests_bench_libtally_la_SOURCES = tests/bench/tally.c tests/bench/tally.h

noinst_LTLIBRARIES += tests/bench/libkeys.la
tests_bench_libkeys_la_SOURCES = tests/bench/keys.c tests/bench/keys.h
# Its speed varies by a tenth with where the linker puts it, and so would differ between programs.
tests_bench_libkeys_la_CFLAGS = $(AM_CFLAGS) -falign-functions=64

noinst_LTLIBRARIES += tests/bench/kernels.la
tests_bench_kernels_la_SOURCES = tests/bench/kernels.c
tests_bench_kernels_la_LIBADD = tests/bench/libtally.la
tests_bench_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

noinst_LTLIBRARIES += tests/bench/second_kernels.la
tests_bench_second_kernels_la_SOURCES = tests/bench/kernels.c
tests_bench_second_kernels_la_CPPFLAGS = $(AM_CPPFLAGS) -DPLUGIN_NAME='"second"'
tests_bench_second_kernels_la_LIBADD = tests/bench/libtally.la
tests_bench_second_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

noinst_LTLIBRARIES += tests/bench/graph_kernels.la
tests_bench_graph_kernels_la_SOURCES = tests/bench/graph.h tests/bench/graph_kernels.c
tests_bench_graph_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

noinst_LTLIBRARIES += tests/bench/tree_kernels.la
tests_bench_tree_kernels_la_SOURCES = tests/bench/tree_kernels.c tests/bench/trees.h
tests_bench_tree_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

noinst_LTLIBRARIES += tests/bench/sort_kernels.la
tests_bench_sort_kernels_la_SOURCES = tests/bench/sort_kernels.c
tests_bench_sort_kernels_la_LIBADD = tests/bench/libkeys.la
tests_bench_sort_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

# This one needs oneTBB, so only `make tests/bench/loops` builds it.
EXTRA_PROGRAMS = tests/bench/loops
tests_bench_loops_SOURCES = tests/bench/daemon.c tests/bench/daemon.h tests/bench/loops.cc
tests_bench_loops_LDADD = tests/bench/libdoubles.la $(example_libs) tests/system/libdaemon.la -ltbb
tests_bench_loops_LDFLAGS = -no-install
EXTRA_tests_bench_loops_DEPENDENCIES = tests/bench/loop_kernels.la
CLEANFILES += tests/bench/loops

# This one takes long to compile, so only `make bench-programs` builds it.
EXTRA_PROGRAMS += tests/bench/typed
tests_bench_typed_SOURCES = tests/bench/daemon.c tests/bench/daemon.h tests/bench/typed.cc
tests_bench_typed_CXXFLAGS = $(CXX20_FLAGS)
tests_bench_typed_LDADD = tests/bench/librace.la tests/bench/libkeys.la tests/bench/libtally.la \
	$(example_libs) $(cxx_libs) tests/system/libdaemon.la
tests_bench_typed_LDFLAGS = -no-install
CLEANFILES += tests/bench/typed

noinst_LTLIBRARIES += tests/bench/libdoubles.la
tests_bench_libdoubles_la_SOURCES = tests/bench/doubles.c tests/bench/doubles.h
tests_bench_libdoubles_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize

noinst_LTLIBRARIES += tests/bench/loop_kernels.la
tests_bench_loop_kernels_la_SOURCES = tests/bench/loop_kernels.c
tests_bench_loop_kernels_la_LIBADD = tests/bench/libdoubles.la
tests_bench_loop_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

include tests/bench/beside/local.mk
include tests/bench/tiled/local.mk
include tests/bench/peers/local.mk

EXTRA_DIST += \
	tests/bench/compare/__main__.py \
	tests/bench/compare/figures.py \
	tests/bench/compare/neighbours.py \
	tests/bench/compare/plot.py \
	tests/bench/compare/programs.py \
	tests/bench/compare/sections.py \
	tests/bench/compare/tables.py \
	tests/bench/executors.py

# For example: make bench BENCH_FLAGS='--rounds 3 chain fib'
bench: bench-programs
	@$(PYTHON) -B $(srcdir)/tests/bench/compare $(BENCH_FLAGS)
