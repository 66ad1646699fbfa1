# Each folder uses only those that are included before it.
include %D%/base/local.mk
include %D%/transfer/local.mk

EXTRA_DIST += %D%/libphalanstery-mpi.sym %D%/phalanstery-mpi.pc.in

if HAVE_MPI
lib_LTLIBRARIES += %D%/libphalanstery-mpi.la
pkginclude_HEADERS += include/phalanstery/mpi.h
nodist_pkgconfig_DATA += %D%/phalanstery-mpi.pc
endif

%C%_libphalanstery_mpi_la_SOURCES = \
	%D%/backlog.c \
	%D%/backlog.h \
	%D%/directory.c \
	%D%/directory.h \
	%D%/finish.c \
	%D%/group.c \
	%D%/group.h \
	%D%/program.c \
	%D%/stale_check.c \
	%D%/stale_check.h
%C%_libphalanstery_mpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) $(GLIB_CFLAGS)
%C%_libphalanstery_mpi_la_LIBADD = \
	%D%/transfer/libtransfer.la \
	%D%/base/libbase.la \
	client/lib/libphalanstery.la $(MPI_LIBS) $(GLIB_LIBS)
%C%_libphalanstery_mpi_la_LDFLAGS = -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/%D%/libphalanstery-mpi.sym
EXTRA_%C%_libphalanstery_mpi_la_DEPENDENCIES = %D%/libphalanstery-mpi.sym folders.stamp

CLEANFILES += %D%/phalanstery-mpi.pc

%D%/phalanstery-mpi.pc: %D%/phalanstery-mpi.pc.in Makefile folders.stamp
	$(fill_in_pkgconfig) $(srcdir)/%D%/phalanstery-mpi.pc.in >$@

include tests/mpi/local.mk

if EXAMPLES
include examples/mpi/local.mk
endif
