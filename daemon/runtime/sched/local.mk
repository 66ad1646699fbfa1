sched_libs = %D%/pool/libpool.la %D%/libsched.la

noinst_LTLIBRARIES += %D%/libsched.la
%C%_libsched_la_CFLAGS = $(DAEMON_CFLAGS) $(GLIB_CFLAGS)
%C%_libsched_la_SOURCES = \
	%D%/blocking.c \
	%D%/blocking.h \
	%D%/core_source.h \
	%D%/debug.c \
	%D%/debug.h \
	%D%/executor.h \
	%D%/task_list.h

include %D%/pool/local.mk
