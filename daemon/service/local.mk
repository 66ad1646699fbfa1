bin_PROGRAMS += daemon/phalansteryd
daemon_phalansteryd_CFLAGS = $(daemon_libserver_la_CFLAGS) $(SYSTEMD_CFLAGS) $(INIH_CFLAGS)
daemon_phalansteryd_LDADD = daemon/libstate.la daemon/libserver.la $(SYSTEMD_LIBS) $(INIH_LIBS)
daemon_phalansteryd_SOURCES = \
	daemon/main.c \
	daemon/service/command_line.c \
	daemon/service/command_line.h \
	daemon/service/config.c \
	daemon/service/config.h \
	daemon/service/config_file.c \
	daemon/service/config_file.h \
	daemon/service/drain.c \
	daemon/service/drain.h \
	daemon/service/entrance.c \
	daemon/service/entrance.h \
	daemon/service/executors.c \
	daemon/service/executors.h \
	daemon/service/ini_file.c \
	daemon/service/ini_file.h \
	daemon/service/journal.c \
	daemon/service/journal.h \
	daemon/service/manager.c \
	daemon/service/manager.h \
	daemon/service/persistence.c \
	daemon/service/persistence.h \
	daemon/service/roster.c \
	daemon/service/roster.h \
	daemon/service/service.c \
	daemon/service/service.h

EXTRA_DIST += daemon/service/phalansteryd.conf
dist_man_MANS += man/phalansteryd.conf.5

include tests/service/local.mk
