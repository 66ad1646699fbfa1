pkginclude_HEADERS += include/phalanstery/io.h

daemon_libruntime_la_SOURCES += \
	daemon/io/alarm.c \
	daemon/io/alarm.h \
	daemon/io/event_loop.c \
	daemon/io/event_loop.h \
	daemon/io/fd_watch.c \
	daemon/io/fd_watch.h \
	daemon/io/timers.c \
	daemon/io/timers.h \
	daemon/io/trimmer.c \
	daemon/io/trimmer.h \
	daemon/io/wait.c \
	daemon/io/wait.h

daemon_libserver_la_CFLAGS += $(URING_CFLAGS)
daemon_libserver_la_LIBADD += $(URING_LIBS)
daemon_libserver_la_SOURCES += \
	daemon/io/aside.c \
	daemon/io/aside.h \
	daemon/io/backlog.h \
	daemon/io/bin.c \
	daemon/io/bin.h \
	daemon/io/direct.c \
	daemon/io/direct.h \
	daemon/io/file.c \
	daemon/io/file.h \
	daemon/io/io.c \
	daemon/io/io.h \
	daemon/io/job_control.c \
	daemon/io/job_control.h \
	daemon/io/landing.c \
	daemon/io/landing.h \
	daemon/io/loop_share.c \
	daemon/io/loop_share.h \
	daemon/io/move.h \
	daemon/io/nature.c \
	daemon/io/nature.h \
	daemon/io/queue.c \
	daemon/io/queue.h \
	daemon/io/queue_private.h \
	daemon/io/queue_threads.c \
	daemon/io/sync.c \
	daemon/io/sync.h \
	daemon/io/transfer.c \
	daemon/io/transfer.h \
	daemon/io/uring.c \
	daemon/io/uring.h \
	daemon/server/call_io.c

include tests/io/local.mk
