noinst_LTLIBRARIES += %D%/libpool.la
%C%_libpool_la_CFLAGS = $(DAEMON_CFLAGS) $(GLIB_CFLAGS)
%C%_libpool_la_SOURCES = \
	%D%/deque.h \
	%D%/fair_queue.c \
	%D%/fair_queue.h \
	%D%/idle.c \
	%D%/idle.h \
	%D%/pool.c \
	%D%/pool.h \
	%D%/ready.c \
	%D%/ready.h \
	%D%/reorder.c \
	%D%/reorder.h \
	%D%/slice.c \
	%D%/slice.h \
	%D%/state.h \
	%D%/take.c \
	%D%/take.h \
	%D%/wake.c \
	%D%/wake.h
