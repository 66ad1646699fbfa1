noinst_LTLIBRARIES += %D%/libslab.la
%C%_libslab_la_CFLAGS = $(DAEMON_CFLAGS)
%C%_libslab_la_SOURCES = \
	%D%/blocks.c \
	%D%/blocks.h \
	%D%/slab.c \
	%D%/slab.h \
	%D%/slab_table.c \
	%D%/slab_table.h
