noinst_LTLIBRARIES += %D%/libstore.la
%C%_libstore_la_CFLAGS = $(DAEMON_CFLAGS) $(JEMALLOC_CFLAGS)
%C%_libstore_la_LIBADD = $(JEMALLOC_LIBS)
%C%_libstore_la_SOURCES = \
	%D%/arena.c \
	%D%/arena.h \
	%D%/heap.c \
	%D%/heap.h \
	%D%/huge_pages.c \
	%D%/huge_pages.h \
	%D%/layout.c \
	%D%/layout.h \
	%D%/pages.c \
	%D%/pages.h \
	%D%/reclaimer.c \
	%D%/reclaimer.h \
	%D%/shared_memory.c \
	%D%/shared_memory.h \
	%D%/sizes.h \
	%D%/spares.h \
	%D%/store.c \
	%D%/store.h \
	%D%/thread.h
