bin_PROGRAMS += client/cli/phalanstery
client_cli_phalanstery_SOURCES = \
	client/cli/await.c \
	client/cli/await.h \
	client/cli/bar.c \
	client/cli/bar.h \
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
	client/cli/job-words.c \
	client/cli/job-words.h \
	client/cli/lookup.c \
	client/cli/lookup.h \
	client/cli/main.c \
	client/cli/names.c \
	client/cli/names.h \
	client/cli/output.c \
	client/cli/output.h \
	client/cli/paged-table.c \
	client/cli/paged-table.h \
	client/cli/parse.c \
	client/cli/parse.h \
	client/cli/process.c \
	client/cli/process.h \
	client/cli/queues.c \
	client/cli/queues.h \
	client/cli/report.c \
	client/cli/report.h \
	client/cli/snapshot.c \
	client/cli/snapshot.h \
	client/cli/text.c \
	client/cli/text.h \
	client/cli/value-json.c \
	client/cli/value-json.h \
	client/cli/vigil.c \
	client/cli/vigil.h \
	client/cli/completion/complete.c \
	client/cli/completion/complete.h \
	client/cli/completion/line.c \
	client/cli/completion/line.h \
	client/cli/daemon/executors.c \
	client/cli/daemon/limits.c \
	client/cli/daemon/metrics.c \
	client/cli/daemon/pause.c \
	client/cli/daemon/private-daemon.c \
	client/cli/daemon/private-daemon.h \
	client/cli/daemon/sample.c \
	client/cli/daemon/sample.h \
	client/cli/daemon/screen.c \
	client/cli/daemon/screen.h \
	client/cli/daemon/sessions.c \
	client/cli/daemon/sessions.h \
	client/cli/daemon/status.c \
	client/cli/daemon/status.h \
	client/cli/daemon/top.c \
	client/cli/daemon/view.c \
	client/cli/daemon/view.h \
	client/cli/daemon/with-daemon.c \
	client/cli/daemon/users.c \
	client/cli/daemon/users.h \
	client/cli/daemon/workers.c \
	client/cli/daemon/workers.h \
	client/cli/job/accesses.c \
	client/cli/job/accesses.h \
	client/cli/job/arguments.c \
	client/cli/job/arguments.h \
	client/cli/job/cancel.c \
	client/cli/job/decode.c \
	client/cli/job/decode.h \
	client/cli/job/list.c \
	client/cli/job/log.c \
	client/cli/job/order.c \
	client/cli/job/order.h \
	client/cli/job/roster.c \
	client/cli/job/roster.h \
	client/cli/job/show.c \
	client/cli/job/submit.c \
	client/cli/job/verdict.c \
	client/cli/job/verdict.h \
	client/cli/job/wait.c \
	client/cli/plugin/kernels.c \
	client/cli/plugin/own.c \
	client/cli/plugin/own.h \
	client/cli/plugin/plugins.c \
	client/cli/value/get.c \
	client/cli/value/names.c \
	client/cli/value/put.c \
	client/cli/value/rows.h
client_cli_phalanstery_CPPFLAGS = $(AM_CPPFLAGS) $(GLIB_CFLAGS) $(JANSSON_CFLAGS) $(SMARTCOLS_CFLAGS)
client_cli_phalanstery_LDADD = \
	client/lib/libphalanstery.la $(GLIB_LIBS) $(JANSSON_LIBS) $(SMARTCOLS_LIBS)

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = client/cli/completion/phalanstery

include client/cli/graph/local.mk
include client/cli/why/local.mk
