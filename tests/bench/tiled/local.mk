blas_cppflags = $(AM_CPPFLAGS) $(OPENBLAS_CFLAGS) $(LAPACKE_CFLAGS)

noinst_LTLIBRARIES += tests/bench/tiled/libstep.la
tests_bench_tiled_libstep_la_SOURCES = tests/bench/tiled/step.c tests/bench/tiled/step.h
tests_bench_tiled_libstep_la_CPPFLAGS = $(blas_cppflags)
tests_bench_tiled_libstep_la_LIBADD = $(OPENBLAS_LIBS) $(LAPACKE_LIBS)

noinst_LTLIBRARIES += tests/bench/tiled/libtiled.la
tests_bench_tiled_libtiled_la_SOURCES = \
	examples/cholesky/matrix.c \
	tests/bench/tiled/tiled.c \
	tests/bench/tiled/tiled.h
tests_bench_tiled_libtiled_la_CPPFLAGS = $(blas_cppflags)
tests_bench_tiled_libtiled_la_LIBADD = tests/bench/tiled/libstep.la -lm

noinst_LTLIBRARIES += tests/bench/tiled/kernels.la
tests_bench_tiled_kernels_la_SOURCES = tests/bench/tiled/kernels.c
tests_bench_tiled_kernels_la_LIBADD = tests/bench/tiled/libstep.la
tests_bench_tiled_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

noinst_PROGRAMS += tests/bench/cholesky
tests_bench_cholesky_SOURCES = tests/bench/daemon.c tests/bench/tiled/cholesky.c
tests_bench_cholesky_LDADD = tests/bench/tiled/libtiled.la $(example_libs) tests/system/libdaemon.la
tests_bench_cholesky_LDFLAGS = -no-install
EXTRA_tests_bench_cholesky_DEPENDENCIES = tests/bench/tiled/kernels.la
