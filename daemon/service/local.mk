bin_PROGRAMS += daemon/phalansteryd
daemon_phalansteryd_CFLAGS = $(daemon_libserver_la_CFLAGS)
daemon_phalansteryd_LDADD = daemon/libserver.la
daemon_phalansteryd_SOURCES = daemon/main.c
