noinst_LTLIBRARIES += %D%/libworkers.la
%C%_libworkers_la_CFLAGS = $(DAEMON_CFLAGS) $(MOUNT_CFLAGS) $(HWLOC_CFLAGS)
%C%_libworkers_la_LIBADD = $(MOUNT_LIBS) $(HWLOC_LIBS)
%C%_libworkers_la_SOURCES = \
	%D%/cgroup.c \
	%D%/cgroup.h \
	%D%/executors.c \
	%D%/executors.h \
	%D%/topology.c \
	%D%/topology.h \
	%D%/worker_threads.c \
	%D%/worker_threads.h
