noinst_LTLIBRARIES += %D%/liblend.la
%C%_liblend_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_liblend_la_SOURCES = \
	%D%/handoff_wait.h \
	%D%/lending.c \
	%D%/lending.h \
	%D%/throttle.c \
	%D%/throttle.h
