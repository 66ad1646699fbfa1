# Each folder uses only those that are included before it.
include %D%/base/local.mk
include %D%/state/local.mk
include %D%/transport/local.mk
include %D%/outcome/local.mk
include %D%/job/local.mk
include %D%/value/local.mk
include %D%/plugin/local.mk
include %D%/inspect/local.mk

lib_LTLIBRARIES += %D%/libphalanstery.la
%C%_libphalanstery_la_SOURCES = %D%/connect.c
%C%_libphalanstery_la_LIBADD = \
	%D%/inspect/libinspect.la \
	%D%/plugin/libplugin.la \
	%D%/value/libvalue.la \
	%D%/job/libjob.la \
	%D%/outcome/liboutcome.la \
	%D%/transport/libtransport.la \
	%D%/state/libstate.la \
	%D%/base/libbase.la \
	proto/libproto.la $(PROTOBUF_LIBS)
%C%_libphalanstery_la_LDFLAGS = -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/%D%/libphalanstery.sym
EXTRA_%C%_libphalanstery_la_DEPENDENCIES = %D%/libphalanstery.sym

nodist_pkgconfig_DATA += %D%/phalanstery.pc
EXTRA_DIST += %D%/libphalanstery.sym %D%/phalanstery.pc.in
CLEANFILES += %D%/phalanstery.pc

%D%/phalanstery.pc: %D%/phalanstery.pc.in Makefile
	$(fill_in_pkgconfig) $(srcdir)/%D%/phalanstery.pc.in >$@
