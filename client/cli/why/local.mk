client_cli_phalanstery_SOURCES += \
	client/cli/why/commands.c
