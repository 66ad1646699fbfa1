noinst_LTLIBRARIES += %D%/libhost.la
%C%_libhost_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libhost_la_SOURCES = \
	%D%/accident.c \
	%D%/accident.h \
	%D%/commands.c \
	%D%/commands.h \
	%D%/cores.c \
	%D%/cores.h \
	%D%/cpu_timer.c \
	%D%/cpu_timer.h \
	%D%/graph.c \
	%D%/graph.h \
	%D%/host.c \
	%D%/mirror.c \
	%D%/mirror.h \
	%D%/output.c \
	%D%/output.h \
	%D%/questions.c \
	%D%/questions.h \
	%D%/root.c \
	%D%/root.h \
	%D%/self.c \
	%D%/self.h \
	%D%/services.c \
	%D%/services.h \
	%D%/supplies.c \
	%D%/supplies.h \
	%D%/tracing.c \
	%D%/tracing.h \
	%D%/uplink.c \
	%D%/uplink.h

host_libs = %D%/libhost.la $(runtime_libs)

# For a program that is its own host.
lib_LTLIBRARIES += daemon/libphalanstery-host.la
pkginclude_HEADERS += include/phalanstery/host.h
daemon_libphalanstery_host_la_SOURCES =
daemon_libphalanstery_host_la_LIBADD = $(host_libs) $(EVENT_LIBS) \
	$(GLIB_LIBS) $(PROTOBUF_LIBS)
daemon_libphalanstery_host_la_LDFLAGS = $(LTO) $(PAD_JUMPS) -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/daemon/host/libphalanstery-host.sym
EXTRA_daemon_libphalanstery_host_la_DEPENDENCIES = daemon/host/libphalanstery-host.sym

# The host of any other plugin needs no shared library but libc. So it takes the place of none of a
# plugin's symbols, and no version of a library is loaded before the one that the plugin asks for.
helper_PROGRAMS += daemon/phalanstery-host
daemon_phalanstery_host_SOURCES = daemon/host/main.c
daemon_phalanstery_host_CFLAGS = $(DAEMON_CFLAGS)
daemon_phalanstery_host_LDADD = $(host_libs) $(STATIC_LIBS)
daemon_phalanstery_host_LDFLAGS = $(LTO) -Wc,-static-libgcc

nodist_pkgconfig_DATA += daemon/host/phalanstery-host.pc
EXTRA_DIST += daemon/host/libphalanstery-host.sym daemon/host/phalanstery-host.pc.in
CLEANFILES += daemon/host/phalanstery-host.pc
daemon/host/phalanstery-host.pc: daemon/host/phalanstery-host.pc.in Makefile folders.stamp
	$(fill_in_pkgconfig) $(srcdir)/daemon/host/phalanstery-host.pc.in >$@

# A daemon and a host work together if they agree on these.
host_interface = \
	daemon/base/limits.h \
	daemon/host/protocol/protocol.h \
	daemon/host/protocol/handoff.h \
	daemon/runtime/job/import.h \
	daemon/runtime/task/scheduler.h \
	daemon/runtime/job/worker.h \
	daemon/runtime/sched/core_source.h \
	daemon/runtime/value/red_zones.h \
	daemon/runtime/value/storage.h \
	daemon/store/sizes.h \
	proto/host.proto
BUILT_SOURCES += daemon/host/build.h
CLEANFILES += daemon/host/build.h
daemon/host/build.h: $(host_interface) configure.ac
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sum=$$(cd $(srcdir) && cat $(host_interface) | sha1sum) && \
		printf '#define HOST_BUILD "$(VERSION)-%.8s"\n' "$$sum" >$@
