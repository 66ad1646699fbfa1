client_cli_phalanstery_SOURCES += \
	client/cli/why/answer.c \
	client/cli/why/answer.h \
	client/cli/why/epochs.c \
	client/cli/why/epochs.h \
	client/cli/why/json.c \
	client/cli/why/origin.c \
	client/cli/why/survey.c \
	client/cli/why/survey.h \
	client/cli/why/tell.h \
	client/cli/why/value-show.c \
	client/cli/why/waits.c \
	client/cli/why/why.c \
	client/cli/why/words.c

dist_man_MANS += man/phalanstery-why.1

include tests/why/local.mk
