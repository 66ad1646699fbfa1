mpi_tests = tests/mpi/library.sh tests/mpi/test_hosts.py tests/mpi/test_mpi.py
EXTRA_DIST += $(mpi_tests) tests/mpi/installed.sh tests/mpi/leaks.supp tests/mpi/races.supp \
	tests/mpi/network.py tests/mpi/runs.py

if HAVE_MPI
TESTS += $(mpi_tests)
check_PROGRAMS += tests/mpi/ranks
check_LTLIBRARIES += tests/mpi/kernels.la
endif

tests_mpi_ranks_SOURCES = \
	tests/mpi/blend.h \
	tests/mpi/cancels.c \
	tests/mpi/cxx.cc \
	tests/mpi/losses.c \
	tests/mpi/placement.c \
	tests/mpi/profile.c \
	tests/mpi/programs.c \
	tests/mpi/random.c \
	tests/mpi/ranks.c \
	tests/mpi/ranks.h \
	tests/mpi/transfers.c
tests_mpi_ranks_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) -DOMPI_SKIP_MPICXX
tests_mpi_ranks_LDADD = client/mpi/libphalanstery-mpi.la client/lib/libphalanstery.la $(MPI_LIBS)
tests_mpi_ranks_LDFLAGS = -no-install
EXTRA_tests_mpi_ranks_DEPENDENCIES = tests/mpi/kernels.la

tests_mpi_kernels_la_SOURCES = tests/mpi/blend.h tests/mpi/kernels.c
tests_mpi_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
