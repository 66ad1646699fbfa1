EXTRA_DIST += client/mpi/libphalanstery-mpi.sym client/mpi/phalanstery-mpi.pc.in

if HAVE_MPI
lib_LTLIBRARIES += client/mpi/libphalanstery-mpi.la
pkginclude_HEADERS += include/phalanstery/mpi.h
nodist_pkgconfig_DATA += client/mpi/phalanstery-mpi.pc
endif

client_mpi_libphalanstery_mpi_la_SOURCES = \
	client/mpi/audit.c \
	client/mpi/audit.h \
	client/mpi/backlog.c \
	client/mpi/backlog.h \
	client/mpi/engine.c \
	client/mpi/engine.h \
	client/mpi/exchange.c \
	client/mpi/exchange.h \
	client/mpi/fault.c \
	client/mpi/fault.h \
	client/mpi/finish.c \
	client/mpi/group.c \
	client/mpi/group.h \
	client/mpi/ledger.c \
	client/mpi/ledger.h \
	client/mpi/mail.c \
	client/mpi/mail.h \
	client/mpi/peek.c \
	client/mpi/peek.h \
	client/mpi/program.c \
	client/mpi/stream.c \
	client/mpi/stream.h \
	client/mpi/transfer.c \
	client/mpi/transfer.h
client_mpi_libphalanstery_mpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS) $(GLIB_CFLAGS)
client_mpi_libphalanstery_mpi_la_LIBADD = client/lib/libphalanstery.la $(MPI_LIBS) $(GLIB_LIBS)
client_mpi_libphalanstery_mpi_la_LDFLAGS = -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/client/mpi/libphalanstery-mpi.sym
EXTRA_client_mpi_libphalanstery_mpi_la_DEPENDENCIES = client/mpi/libphalanstery-mpi.sym folders.stamp

CLEANFILES += client/mpi/phalanstery-mpi.pc
client/mpi/phalanstery-mpi.pc: client/mpi/phalanstery-mpi.pc.in Makefile folders.stamp
	$(fill_in_pkgconfig) $(srcdir)/client/mpi/phalanstery-mpi.pc.in >$@

include tests/mpi/local.mk

if EXAMPLES
include examples/mpi/local.mk
endif
