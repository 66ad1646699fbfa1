noinst_LTLIBRARIES += daemon/libstate.la
daemon_libstate_la_CFLAGS = $(daemon_libserver_la_CFLAGS) $(XXHASH_CFLAGS)
daemon_libstate_la_LIBADD = $(XXHASH_LIBS)
daemon_libstate_la_SOURCES = \
	daemon/state/dropped.c \
	daemon/state/dropped.h \
	daemon/state/file.c \
	daemon/state/file.h \
	daemon/state/folder.c \
	daemon/state/folder.h \
	daemon/state/restore.c \
	daemon/state/restore.h \
	daemon/state/save.c \
	daemon/state/save.h

nodist_daemon_libstate_la_SOURCES = daemon/state/state.pb-c.c daemon/state/state.pb-c.h
BUILT_SOURCES += $(nodist_daemon_libstate_la_SOURCES)
CLEANFILES += $(nodist_daemon_libstate_la_SOURCES)
EXTRA_DIST += daemon/state/state.proto

daemon/state/state.pb-c.c: daemon/state/state.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/daemon/state/state.proto

daemon/state/state.pb-c.h: daemon/state/state.pb-c.c
	@test -f $@ || { rm -f $<; $(MAKE) $(AM_MAKEFLAGS) $<; }
