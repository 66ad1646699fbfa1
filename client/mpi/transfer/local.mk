if HAVE_MPI
noinst_LTLIBRARIES += %D%/libtransfer.la
endif
%C%_libtransfer_la_SOURCES = \
	%D%/endpoint.c \
	%D%/endpoint.h \
	%D%/engine.c \
	%D%/engine.h \
	%D%/exchange.c \
	%D%/exchange.h \
	%D%/stream.c \
	%D%/stream.h \
	%D%/transfer.c \
	%D%/transfer.h
%C%_libtransfer_la_CPPFLAGS = $(client_mpi_libphalanstery_mpi_la_CPPFLAGS)
