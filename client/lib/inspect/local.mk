noinst_LTLIBRARIES += %D%/libinspect.la
%C%_libinspect_la_SOURCES = \
	%D%/arena.c \
	%D%/arena.h \
	%D%/inspect.c \
	%D%/items.c \
	%D%/items.h
