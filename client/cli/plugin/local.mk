noinst_LTLIBRARIES += %D%/libplugin.la
%C%_libplugin_la_SOURCES = \
	%D%/kernels.c \
	%D%/plugins.c \
	%D%/session-plugins.c \
	%D%/session-plugins.h
%C%_libplugin_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)
