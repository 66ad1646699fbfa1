noinst_PROGRAMS += tests/bench/bench
tests_bench_bench_SOURCES = \
	tests/bench/arithmetic.h \
	tests/bench/bench.c \
	tests/bench/daemon.c \
	tests/bench/daemon.h \
	tests/bench/flood.c \
	tests/bench/flood.h \
	tests/bench/workloads.c \
	tests/bench/workloads.h
tests_bench_bench_LDADD = $(example_libs) tests/system/libdaemon.la
tests_bench_bench_LDFLAGS = -no-install
EXTRA_tests_bench_bench_DEPENDENCIES = tests/bench/kernels.la

noinst_LTLIBRARIES += tests/bench/kernels.la
tests_bench_kernels_la_SOURCES = tests/bench/arithmetic.h tests/bench/kernels.c
tests_bench_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
