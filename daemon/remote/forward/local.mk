noinst_LTLIBRARIES += %D%/libforward.la
%C%_libforward_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libforward_la_SOURCES = \
	%D%/collect.c \
	%D%/collect.h \
	%D%/forward.c \
	%D%/forward.h \
	%D%/frontier.c \
	%D%/frontier.h \
	%D%/isolation.c \
	%D%/isolation.h \
	%D%/messages.c \
	%D%/messages.h \
	%D%/record.c \
	%D%/record.h \
	%D%/supervisor.c \
	%D%/supervisor.h \
	%D%/window.c \
	%D%/window.h
