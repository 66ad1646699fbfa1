noinst_LTLIBRARIES += daemon/host/libhost.la
daemon_host_libhost_la_CFLAGS = $(daemon_libruntime_la_CFLAGS)
daemon_host_libhost_la_LIBADD = daemon/libruntime.la
daemon_host_libhost_la_SOURCES = \
	daemon/host/accident.c \
	daemon/host/accident.h \
	daemon/host/commands.c \
	daemon/host/commands.h \
	daemon/host/cores.c \
	daemon/host/cores.h \
	daemon/host/cpu_timer.c \
	daemon/host/cpu_timer.h \
	daemon/host/graph.c \
	daemon/host/graph.h \
	daemon/host/host.c \
	daemon/host/mirror.c \
	daemon/host/mirror.h \
	daemon/host/output.c \
	daemon/host/output.h \
	daemon/host/questions.c \
	daemon/host/questions.h \
	daemon/host/root.c \
	daemon/host/root.h \
	daemon/host/self.c \
	daemon/host/self.h \
	daemon/host/services.c \
	daemon/host/services.h \
	daemon/host/supplies.c \
	daemon/host/supplies.h \
	daemon/host/tracing.c \
	daemon/host/tracing.h \
	daemon/host/uplink.c \
	daemon/host/uplink.h

# For a program that is its own host.
lib_LTLIBRARIES += daemon/libphalanstery-host.la
pkginclude_HEADERS += include/phalanstery/host.h
daemon_libphalanstery_host_la_SOURCES =
daemon_libphalanstery_host_la_LIBADD = daemon/host/libhost.la proto/libproto.la $(EVENT_LIBS) \
	$(GLIB_LIBS) $(PROTOBUF_LIBS)
daemon_libphalanstery_host_la_LDFLAGS = $(LTO) $(PAD_JUMPS) -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/daemon/host/libphalanstery-host.sym
EXTRA_daemon_libphalanstery_host_la_DEPENDENCIES = daemon/host/libphalanstery-host.sym

# The host of any other plugin needs no shared library but libc. So it takes the place of none of a
# plugin's symbols, and no version of a library is loaded before the one that the plugin asks for.
helper_PROGRAMS += daemon/phalanstery-host
daemon_phalanstery_host_SOURCES = daemon/host/main.c
daemon_phalanstery_host_CFLAGS = $(DAEMON_CFLAGS)
daemon_phalanstery_host_LDADD = daemon/host/libhost.la proto/libproto.la $(STATIC_LIBS)
daemon_phalanstery_host_LDFLAGS = $(LTO) -Wc,-static-libgcc

nodist_pkgconfig_DATA += daemon/host/phalanstery-host.pc
EXTRA_DIST += daemon/host/libphalanstery-host.sym daemon/host/phalanstery-host.pc.in
CLEANFILES += daemon/host/phalanstery-host.pc
daemon/host/phalanstery-host.pc: daemon/host/phalanstery-host.pc.in Makefile folders.stamp
	$(fill_in_pkgconfig) $(srcdir)/daemon/host/phalanstery-host.pc.in >$@

# A daemon and a host work together if they agree on these.
host_interface = proto/host.proto daemon/host/protocol.h daemon/host/turn.h daemon/core/import.h \
	daemon/core/limits.h daemon/core/scheduler.h daemon/core/worker.h daemon/sched/core_source.h \
	daemon/core/red_zones.h daemon/core/storage.h daemon/store/sizes.h
BUILT_SOURCES += daemon/host/build.h
CLEANFILES += daemon/host/build.h
daemon/host/build.h: $(host_interface) configure.ac
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sum=$$(cd $(srcdir) && cat $(host_interface) | sha1sum) && \
		printf '#define HOST_BUILD "$(VERSION)-%.8s"\n' "$$sum" >$@
