noinst_LTLIBRARIES += %D%/libremotehost.la
%C%_libremotehost_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libremotehost_la_SOURCES = \
	%D%/control.c \
	%D%/control.h \
	%D%/host.c \
	%D%/host.h \
	%D%/launcher.c \
	%D%/launcher.h \
	%D%/loan_data.h \
	%D%/monitor.c \
	%D%/monitor.h \
	%D%/parts.h \
	%D%/remote_data.c \
	%D%/remote_data.h \
	%D%/trace.c \
	%D%/trace.h \
	%D%/window_data.c \
	%D%/window_data.h
