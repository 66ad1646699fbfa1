noinst_LTLIBRARIES += %D%/libremote.la
%C%_libremote_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libremote_la_SOURCES = \
	%D%/load.c \
	%D%/load.h \
	%D%/proxy.c \
	%D%/proxy.h \
	%D%/remote.c \
	%D%/remote.h

remote_libs = \
	%D%/libremote.la \
	%D%/lifecycle/liblifecycle.la \
	%D%/lend/liblend.la \
	%D%/forward/libforward.la \
	%D%/resources/libresources.la \
	%D%/host/libremotehost.la

include %D%/host/local.mk
include %D%/resources/local.mk
include %D%/forward/local.mk
include %D%/lend/local.mk
include %D%/lifecycle/local.mk
