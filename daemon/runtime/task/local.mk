noinst_LTLIBRARIES += %D%/libtask.la
%C%_libtask_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_libtask_la_SOURCES = \
	%D%/flow.c \
	%D%/flow.h \
	%D%/scheduler.c \
	%D%/scheduler.h
