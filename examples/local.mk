# Each program loads .libs/kernels.so from its own directory.

noinst_LTLIBRARIES += examples/common/libsupport.la
examples_common_libsupport_la_SOURCES = examples/common/support.c examples/common/support.h
examples_common_libsupport_la_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS)
examples_common_libsupport_la_LIBADD = $(GLIB_LIBS)

example_libs = examples/common/libsupport.la client/lib/libphalanstery.la
