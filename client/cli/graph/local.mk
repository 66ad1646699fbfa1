client_cli_phalanstery_SOURCES += \
	client/cli/graph/commands.c
