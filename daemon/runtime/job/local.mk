noinst_LTLIBRARIES += %D%/libjob.la
%C%_libjob_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_libjob_la_SOURCES = \
	%D%/archive.c \
	%D%/archive.h \
	%D%/build.c \
	%D%/build.h \
	%D%/import.h \
	%D%/inbox.c \
	%D%/inbox.h \
	%D%/job.c \
	%D%/job.h \
	%D%/kernel.h \
	%D%/lifecycle.c \
	%D%/lifecycle.h \
	%D%/metadata.c \
	%D%/metadata.h \
	%D%/scope.c \
	%D%/scope.h \
	%D%/scope_handles.c \
	%D%/scope_values.c \
	%D%/signature.c \
	%D%/signature.h \
	%D%/timing.c \
	%D%/timing.h \
	%D%/trace_ring.c \
	%D%/trace_ring.h \
	%D%/violation.c \
	%D%/violation.h \
	%D%/wait_count.h \
	%D%/worker.c \
	%D%/worker.h
