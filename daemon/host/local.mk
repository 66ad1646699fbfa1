include daemon/host/protocol/local.mk
include daemon/host/launcher/local.mk
include daemon/host/link/local.mk
include daemon/host/jobs/local.mk

noinst_LTLIBRARIES += %D%/libhost.la
%C%_libhost_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS)
%C%_libhost_la_SOURCES = \
	%D%/commands.c \
	%D%/commands.h \
	%D%/crash_recorder.c \
	%D%/crash_recorder.h \
	%D%/host.c \
	%D%/questions.c \
	%D%/questions.h \
	%D%/services.c \
	%D%/services.h

host_libs = %D%/libhost.la %D%/jobs/libjobs.la %D%/link/liblink.la $(runtime_libs)

# For a program that is its own host.
lib_LTLIBRARIES += daemon/libphalanstery-host.la
pkginclude_HEADERS += include/phalanstery/host.h
daemon_libphalanstery_host_la_SOURCES =
daemon_libphalanstery_host_la_LIBADD = $(host_libs) $(EVENT_LIBS) \
	$(GLIB_LIBS) $(PROTOBUF_LIBS)
daemon_libphalanstery_host_la_LDFLAGS = $(LTO) $(PAD_JUMPS) -version-info 0:0:0 \
	-Wl,--version-script=$(srcdir)/daemon/host/libphalanstery-host.sym
EXTRA_daemon_libphalanstery_host_la_DEPENDENCIES = daemon/host/libphalanstery-host.sym folders.stamp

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

# The daemon, a launcher and a host work together only if they agree on these files, and so compare
# a checksum of them. A file belongs here if it defines a type, a constant or a rule that passes
# between those processes.
host_interface = \
	daemon/base/error.h \
	daemon/base/id.h \
	daemon/base/limits.h \
	daemon/host/protocol/error_table.c \
	daemon/host/protocol/handoff.h \
	daemon/host/protocol/manifest.h \
	daemon/host/protocol/protocol.h \
	daemon/host/protocol/start.h \
	daemon/runtime/job/import.h \
	daemon/runtime/job/inbox.h \
	daemon/runtime/job/metadata.h \
	daemon/runtime/job/worker.h \
	daemon/runtime/sched/core_source.h \
	daemon/runtime/task/scheduler.h \
	daemon/runtime/thread/thread.h \
	daemon/runtime/value/queue.h \
	daemon/runtime/value/red_zones.h \
	daemon/runtime/value/region.h \
	daemon/runtime/value/storage.h \
	daemon/runtime/value/value.h \
	daemon/store/sizes.h \
	include/phalanstery/job.h \
	include/phalanstery/plugin.h \
	proto/frame.h \
	proto/host.proto \
	proto/phalanstery.proto
BUILT_SOURCES += daemon/host/build.h
CLEANFILES += daemon/host/build.h
daemon/host/build.h: $(host_interface) configure.ac
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sum=$$(cd $(srcdir) && cat $(host_interface) | sha1sum) && \
		printf '#define HOST_BUILD "$(VERSION)-%.8s"\n' "$$sum" >$@
