noinst_LTLIBRARIES += %D%/libthread.la
%C%_libthread_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_libthread_la_SOURCES = \
	%D%/context.c \
	%D%/context.h \
	%D%/crash.c \
	%D%/crash.h \
	%D%/thread.c \
	%D%/thread.h
