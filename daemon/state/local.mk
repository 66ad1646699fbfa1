noinst_LTLIBRARIES += %D%/libstate.la
%C%_libstate_la_CFLAGS = $(DAEMON_CFLAGS) $(EVENT_CFLAGS) $(GLIB_CFLAGS) $(XXHASH_CFLAGS)
%C%_libstate_la_LIBADD = $(XXHASH_LIBS)
%C%_libstate_la_SOURCES = \
	%D%/dropped.c \
	%D%/dropped.h \
	%D%/file.c \
	%D%/file.h \
	%D%/folder.c \
	%D%/folder.h \
	%D%/restore.c \
	%D%/restore.h \
	%D%/save.c \
	%D%/save.h

nodist_%C%_libstate_la_SOURCES = %D%/state.pb-c.c %D%/state.pb-c.h
BUILT_SOURCES += $(nodist_%C%_libstate_la_SOURCES)
CLEANFILES += $(nodist_%C%_libstate_la_SOURCES)
EXTRA_DIST += %D%/state.proto
