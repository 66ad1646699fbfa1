lib_LTLIBRARIES += client/lib/libphalanstery.la
client_lib_libphalanstery_la_SOURCES = \
	client/lib/backlog.c \
	client/lib/backlog.h \
	client/lib/buffer.c \
	client/lib/buffer.h \
	client/lib/callback.c \
	client/lib/check.c \
	client/lib/check.h \
	client/lib/clock.h \
	client/lib/connection.c \
	client/lib/connection.h \
	client/lib/contents.c \
	client/lib/credit.h \
	client/lib/dial.c \
	client/lib/dial.h \
	client/lib/due.c \
	client/lib/due.h \
	client/lib/error.c \
	client/lib/error.h \
	client/lib/event.c \
	client/lib/event.h \
	client/lib/executor.c \
	client/lib/flush.c \
	client/lib/flush.h \
	client/lib/handle.c \
	client/lib/handle.h \
	client/lib/inspect.c \
	client/lib/io.c \
	client/lib/items.c \
	client/lib/items.h \
	client/lib/launcher.c \
	client/lib/launcher.h \
	client/lib/mapping.c \
	client/lib/mapping.h \
	client/lib/name.c \
	client/lib/outcome.c \
	client/lib/parcel.c \
	client/lib/parcel.h \
	client/lib/plugin.c \
	client/lib/progress.c \
	client/lib/progress.h \
	client/lib/registry.c \
	client/lib/registry.h \
	client/lib/release.c \
	client/lib/release.h \
	client/lib/request.c \
	client/lib/request.h \
	client/lib/ring.c \
	client/lib/ring.h \
	client/lib/sleepers.c \
	client/lib/sleepers.h \
	client/lib/submit.c \
	client/lib/submit.h \
	client/lib/value.c \
	client/lib/vigil.c \
	client/lib/vigil.h \
	client/lib/wait.c \
	client/lib/wait.h
client_lib_libphalanstery_la_LIBADD = proto/libproto.la $(PROTOBUF_LIBS)
client_lib_libphalanstery_la_LDFLAGS = -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/client/lib/libphalanstery.sym
EXTRA_client_lib_libphalanstery_la_DEPENDENCIES = client/lib/libphalanstery.sym

nodist_pkgconfig_DATA += client/lib/phalanstery.pc
EXTRA_DIST += client/lib/libphalanstery.sym client/lib/phalanstery.pc.in
CLEANFILES += client/lib/phalanstery.pc

client/lib/phalanstery.pc: client/lib/phalanstery.pc.in Makefile
	$(fill_in_pkgconfig) $(srcdir)/client/lib/phalanstery.pc.in >$@
