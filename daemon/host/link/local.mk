noinst_LTLIBRARIES += %D%/liblink.la
%C%_liblink_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_liblink_la_SOURCES = \
	%D%/block_cache.c \
	%D%/block_cache.h \
	%D%/ipc.c \
	%D%/ipc.h \
	%D%/process.c \
	%D%/process.h \
	%D%/tracing.c \
	%D%/tracing.h \
	%D%/usage.c \
	%D%/usage.h
