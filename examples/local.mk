# Each program loads .libs/kernels.so from its own directory.

EXTRA_DIST += examples/python/grid_search.py examples/python/stencil.py

noinst_LTLIBRARIES += examples/common/libsupport.la
examples_common_libsupport_la_SOURCES = examples/common/support.c examples/common/support.h
examples_common_libsupport_la_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
examples_common_libsupport_la_LIBADD = $(GLIB_LIBS)

example_libs = examples/common/libsupport.la client/lib/libphalanstery.la

noinst_PROGRAMS += examples/wordcount/wordcount
examples_wordcount_wordcount_SOURCES = \
	examples/wordcount/counter.c \
	examples/wordcount/counter.h \
	examples/wordcount/counts.h \
	examples/wordcount/wordcount.c
examples_wordcount_wordcount_LDADD = $(example_libs)
examples_wordcount_wordcount_LDFLAGS = -no-install
EXTRA_examples_wordcount_wordcount_DEPENDENCIES = examples/wordcount/kernels.la

noinst_LTLIBRARIES += examples/wordcount/kernels.la
examples_wordcount_kernels_la_SOURCES = examples/wordcount/counts.h examples/wordcount/kernels.c
examples_wordcount_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

noinst_PROGRAMS += examples/cholesky/cholesky
examples_cholesky_cholesky_SOURCES = \
	examples/cholesky/cholesky.c \
	examples/cholesky/matrix.c \
	examples/cholesky/matrix.h
examples_cholesky_cholesky_CPPFLAGS = $(AM_CPPFLAGS) $(OPENBLAS_CFLAGS)
examples_cholesky_cholesky_LDADD = $(example_libs) $(OPENBLAS_LIBS) -lm
examples_cholesky_cholesky_LDFLAGS = -no-install
EXTRA_examples_cholesky_cholesky_DEPENDENCIES = examples/cholesky/kernels.la

noinst_LTLIBRARIES += examples/cholesky/kernels.la
examples_cholesky_kernels_la_SOURCES = examples/cholesky/kernels.c
examples_cholesky_kernels_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENBLAS_CFLAGS) $(LAPACKE_CFLAGS)
examples_cholesky_kernels_la_LIBADD = $(OPENBLAS_LIBS) $(LAPACKE_LIBS)
examples_cholesky_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

noinst_PROGRAMS += examples/pipeline/pipeline
examples_pipeline_pipeline_SOURCES = examples/pipeline/frame.h examples/pipeline/pipeline.c
examples_pipeline_pipeline_LDADD = $(example_libs)
examples_pipeline_pipeline_LDFLAGS = -no-install
EXTRA_examples_pipeline_pipeline_DEPENDENCIES = examples/pipeline/kernels.la

noinst_LTLIBRARIES += examples/pipeline/kernels.la
examples_pipeline_kernels_la_SOURCES = examples/pipeline/frame.h examples/pipeline/kernels.c
examples_pipeline_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

noinst_PROGRAMS += examples/parallel/primes
examples_parallel_primes_SOURCES = examples/parallel/primes.c
examples_parallel_primes_LDADD = $(example_libs)
examples_parallel_primes_LDFLAGS = -no-install
EXTRA_examples_parallel_primes_DEPENDENCIES = examples/parallel/kernels.la

noinst_LTLIBRARIES += examples/parallel/kernels.la
examples_parallel_kernels_la_SOURCES = examples/parallel/kernels.c
examples_parallel_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
