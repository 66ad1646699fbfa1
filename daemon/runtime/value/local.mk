noinst_LTLIBRARIES += %D%/libvalue.la
%C%_libvalue_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_libvalue_la_SOURCES = \
	%D%/access.c \
	%D%/access.h \
	%D%/buffer.h \
	%D%/contents.c \
	%D%/contents.h \
	%D%/epoch.c \
	%D%/epoch.h \
	%D%/lease.c \
	%D%/lease.h \
	%D%/partition.c \
	%D%/partition.h \
	%D%/poison.c \
	%D%/poison.h \
	%D%/queue.c \
	%D%/queue.h \
	%D%/ranges.c \
	%D%/ranges.h \
	%D%/red_zones.h \
	%D%/region.h \
	%D%/storage.h \
	%D%/value.c \
	%D%/value.h
