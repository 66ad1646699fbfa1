noinst_LTLIBRARIES += %D%/libwhy.la
%C%_libwhy_la_SOURCES = \
	%D%/daemon-state.c \
	%D%/daemon-state.h \
	%D%/epochs.c \
	%D%/epochs.h \
	%D%/explanation.c \
	%D%/explanation.h \
	%D%/json.c \
	%D%/json.h \
	%D%/origin.c \
	%D%/origin.h \
	%D%/value-show.c \
	%D%/waits.c \
	%D%/waits.h \
	%D%/why.c \
	%D%/words.c \
	%D%/words.h
%C%_libwhy_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)

dist_man_MANS += man/phalanstery-why.1

include tests/why/local.mk
