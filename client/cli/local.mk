# Each folder uses only those that are included before it.
include %D%/output/local.mk
include %D%/command/local.mk
include %D%/info/local.mk
include %D%/await/local.mk
include %D%/plugin/local.mk
include %D%/job/local.mk
include %D%/value/local.mk
include %D%/why/local.mk
include %D%/daemon/local.mk
include %D%/top/local.mk
include %D%/with-daemon/local.mk
include %D%/trace/local.mk
include %D%/graph/local.mk

bin_PROGRAMS += %D%/phalanstery
%C%_phalanstery_SOURCES = \
	%D%/catalog.c \
	%D%/catalog.h \
	%D%/complete.c \
	%D%/complete.h \
	%D%/main.c \
	%D%/shell-line.c \
	%D%/shell-line.h
%C%_phalanstery_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS) $(JANSSON_CFLAGS) $(SMARTCOLS_CFLAGS)
%C%_phalanstery_LDADD = \
	%D%/graph/libgraph.la \
	%D%/graph/page/libpage.la \
	%D%/graph/render/librender.la \
	%D%/graph/model/libmodel.la \
	%D%/trace/libtrace.la \
	%D%/with-daemon/libwith-daemon.la \
	%D%/top/libtop.la \
	%D%/daemon/libdaemon.la \
	%D%/why/libwhy.la \
	%D%/value/libvalue.la \
	%D%/job/libjob.la \
	%D%/plugin/libplugin.la \
	%D%/await/libawait.la \
	%D%/info/libinfo.la \
	%D%/command/libcommand.la \
	%D%/output/liboutput.la \
	client/lib/libphalanstery.la $(GLIB_LIBS) $(JANSSON_LIBS) $(SMARTCOLS_LIBS)

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = %D%/completion/phalanstery
