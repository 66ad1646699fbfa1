if HAVE_MPI
noinst_LTLIBRARIES += %D%/libbase.la
endif
%C%_libbase_la_SOURCES = \
	%D%/collective.c \
	%D%/collective.h \
	%D%/error.c \
	%D%/error.h \
	%D%/observer.c \
	%D%/observer.h
%C%_libbase_la_CPPFLAGS = $(client_mpi_libphalanstery_mpi_la_CPPFLAGS)
