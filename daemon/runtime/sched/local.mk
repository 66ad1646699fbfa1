noinst_LTLIBRARIES += %D%/libsched.la
%C%_libsched_la_CFLAGS = $(DAEMON_CFLAGS) $(GLIB_CFLAGS)
%C%_libsched_la_SOURCES = \
	%D%/blocking.c \
	%D%/blocking.h \
	%D%/context.c \
	%D%/context.h \
	%D%/core_source.h \
	%D%/crash.c \
	%D%/crash.h \
	%D%/debug.c \
	%D%/deque.h \
	%D%/executor.h \
	%D%/fair_queue.c \
	%D%/fair_queue.h \
	%D%/idle.c \
	%D%/pool.c \
	%D%/pool.h \
	%D%/reorder.c \
	%D%/slice.c \
	%D%/slice.h \
	%D%/task_list.h \
	%D%/thread.c \
	%D%/thread.h
