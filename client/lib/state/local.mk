noinst_LTLIBRARIES += %D%/libstate.la
%C%_libstate_la_SOURCES = \
	%D%/callback_queue.c \
	%D%/callback_queue.h \
	%D%/connection.c \
	%D%/connection.h \
	%D%/flush_list.c \
	%D%/flush_list.h \
	%D%/handle.c \
	%D%/handle.h \
	%D%/progress.c \
	%D%/progress.h \
	%D%/registry.c \
	%D%/registry.h \
	%D%/sleepers.c \
	%D%/sleepers.h
