noinst_LTLIBRARIES += %D%/libfile.la
%C%_libfile_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS) $(URING_CFLAGS)
%C%_libfile_la_LIBADD = $(URING_LIBS)
%C%_libfile_la_SOURCES = \
	%D%/direct.c \
	%D%/direct.h \
	%D%/file.c \
	%D%/file.h \
	%D%/file_kind.c \
	%D%/file_kind.h \
	%D%/io.c \
	%D%/io.h \
	%D%/io_op.h \
	%D%/job_control.c \
	%D%/job_control.h \
	%D%/queue.c \
	%D%/queue.h \
	%D%/queue_threads.c \
	%D%/queue_threads.h \
	%D%/read_target.c \
	%D%/read_target.h \
	%D%/sync.c \
	%D%/sync.h \
	%D%/transfer.c \
	%D%/transfer.h \
	%D%/uring.c \
	%D%/uring.h
