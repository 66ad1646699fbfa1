noinst_LTLIBRARIES += %D%/libplugin.la
%C%_libplugin_la_SOURCES = \
	%D%/launcher.c \
	%D%/launcher.h \
	%D%/plugin.c
