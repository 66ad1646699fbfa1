if HAVE_MPI
noinst_PROGRAMS += examples/mpi/cholesky
endif
examples_mpi_cholesky_SOURCES = \
	examples/cholesky/matrix.c \
	examples/cholesky/matrix.h \
	examples/mpi/cholesky.c
examples_mpi_cholesky_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) $(OPENBLAS_CFLAGS)
examples_mpi_cholesky_LDADD = client/mpi/libphalanstery-mpi.la $(example_libs) $(MPI_LIBS) \
	$(OPENBLAS_LIBS) -lm
examples_mpi_cholesky_LDFLAGS = -no-install
EXTRA_examples_mpi_cholesky_DEPENDENCIES = examples/cholesky/kernels.la
