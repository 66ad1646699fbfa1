noinst_LTLIBRARIES += %D%/libplugin.la
%C%_libplugin_la_CFLAGS = $(DAEMON_CFLAGS) $(GLIB_CFLAGS)
%C%_libplugin_la_SOURCES = \
	%D%/api.c \
	%D%/api.h \
	%D%/descriptor.c \
	%D%/descriptor.h \
	%D%/elf.c \
	%D%/elf.h \
	%D%/image.c \
	%D%/image.h \
	%D%/library.c \
	%D%/library.h \
	%D%/plugin.c \
	%D%/plugin.h \
	%D%/plugin_registry.c \
	%D%/plugin_registry.h \
	%D%/promise.c \
	%D%/promise.h
