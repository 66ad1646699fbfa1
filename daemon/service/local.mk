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
	%D%/drain.c \
	%D%/drain.h \
	%D%/entrance.c \
	%D%/entrance.h \
	%D%/executors.c \
	%D%/executors.h \
	%D%/ini_file.c \
	%D%/ini_file.h \
	%D%/journal.c \
	%D%/journal.h \
	%D%/manager.c \
	%D%/manager.h \
	%D%/persistence.c \
	%D%/persistence.h \
	%D%/roster.c \
	%D%/roster.h \
	%D%/service.c \
	%D%/service.h

service_libs = %D%/libservice.la

bin_PROGRAMS += daemon/phalansteryd
daemon_phalansteryd_SOURCES = %D%/main.c
daemon_phalansteryd_CFLAGS = $(%C%_libservice_la_CFLAGS)
daemon_phalansteryd_LDADD = $(service_libs) daemon/state/libstate.la $(daemon_libs)
daemon_phalansteryd_LDFLAGS = $(LTO)

EXTRA_DIST += %D%/phalansteryd.conf
dist_man_MANS += man/phalansteryd.conf.5
