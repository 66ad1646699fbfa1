noinst_LTLIBRARIES += %D%/libservice.la
%C%_libservice_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS) $(SYSTEMD_CFLAGS) $(INIH_CFLAGS)
%C%_libservice_la_LIBADD = $(SYSTEMD_LIBS) $(INIH_LIBS)
%C%_libservice_la_SOURCES = \
	%D%/command_line.c \
	%D%/command_line.h \
	%D%/config.c \
	%D%/config.h \
	%D%/config_file.c \
	%D%/config_file.h \
	%D%/configured_plugins.c \
	%D%/configured_plugins.h \
	%D%/drain.c \
	%D%/drain.h \
	%D%/executors.c \
	%D%/executors.h \
	%D%/ini_file.c \
	%D%/ini_file.h \
	%D%/journal.c \
	%D%/journal.h \
	%D%/listening_socket.c \
	%D%/listening_socket.h \
	%D%/manager.c \
	%D%/manager.h \
	%D%/persistence.c \
	%D%/persistence.h \
	%D%/service.c \
	%D%/service.h \
	%D%/socket_file.c \
	%D%/socket_file.h

service_libs = %D%/libservice.la

bin_PROGRAMS += daemon/phalansteryd
daemon_phalansteryd_SOURCES = %D%/main.c
daemon_phalansteryd_CFLAGS = $(%C%_libservice_la_CFLAGS)
daemon_phalansteryd_LDADD = $(service_libs) daemon/state/libstate.la $(daemon_libs)
daemon_phalansteryd_LDFLAGS = $(LTO)

EXTRA_DIST += %D%/phalansteryd.conf
dist_man_MANS += man/phalansteryd.conf.5
