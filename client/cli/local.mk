bin_PROGRAMS += client/cli/phalanstery
client_cli_phalanstery_SOURCES = \
	client/cli/catalog.c \
	client/cli/catalog.h \
	client/cli/colour.c \
	client/cli/colour.h \
	client/cli/command.c \
	client/cli/command.h \
	client/cli/interrupt.c \
	client/cli/interrupt.h \
	client/cli/job-json.c \
	client/cli/job-json.h \
	client/cli/jobs.c \
	client/cli/limits.c \
	client/cli/main.c \
	client/cli/names.c \
	client/cli/names.h \
	client/cli/output.c \
	client/cli/output.h \
	client/cli/parse.c \
	client/cli/parse.h \
	client/cli/private-daemon.c \
	client/cli/private-daemon.h \
	client/cli/report.c \
	client/cli/report.h \
	client/cli/snapshot.c \
	client/cli/snapshot.h \
	client/cli/status.c \
	client/cli/text.c \
	client/cli/text.h \
	client/cli/with-daemon.c
client_cli_phalanstery_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS) $(JANSSON_CFLAGS) $(SMARTCOLS_CFLAGS)
client_cli_phalanstery_LDADD = \
	client/lib/libphalanstery.la $(GLIB_LIBS) $(JANSSON_LIBS) $(SMARTCOLS_LIBS)

include client/cli/graph/local.mk
include client/cli/why/local.mk
