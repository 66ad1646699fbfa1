noinst_LTLIBRARIES += %D%/libremote.la
%C%_libremote_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libremote_la_SOURCES = \
	%D%/allocation.c \
	%D%/allocation.h \
	%D%/control.c \
	%D%/control.h \
	%D%/forward.c \
	%D%/forward.h \
	%D%/frontier.c \
	%D%/frontier.h \
	%D%/host.c \
	%D%/host.h \
	%D%/isolation.c \
	%D%/isolation.h \
	%D%/launcher.c \
	%D%/launcher.h \
	%D%/lending.c \
	%D%/lending.h \
	%D%/loan.c \
	%D%/loan.h \
	%D%/messages.c \
	%D%/messages.h \
	%D%/monitor.c \
	%D%/monitor.h \
	%D%/permit.c \
	%D%/permit.h \
	%D%/proxy.c \
	%D%/proxy.h \
	%D%/record.c \
	%D%/record.h \
	%D%/remote.c \
	%D%/remote.h \
	%D%/resources.c \
	%D%/resources.h \
	%D%/stopping.c \
	%D%/stopping.h \
	%D%/supervisor.c \
	%D%/supervisor.h \
	%D%/survey.c \
	%D%/turn_wait.h \
	%D%/window.c \
	%D%/window.h

remote_libs = %D%/libremote.la
