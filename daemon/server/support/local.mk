noinst_LTLIBRARIES += %D%/libsupport.la
%C%_libsupport_la_CFLAGS = $(SERVER_CFLAGS)
%C%_libsupport_la_SOURCES = \
	%D%/grace.c \
	%D%/grace.h \
	%D%/log.c \
	%D%/log.h \
	%D%/settings.c \
	%D%/settings.h \
	%D%/watchdog.c \
	%D%/watchdog.h \
	%D%/workqueue.c \
	%D%/workqueue.h
