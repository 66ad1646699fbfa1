cli_tests = \
	tests/cli/test_administration.py \
	tests/cli/test_completion.py \
	tests/cli/test_daemon_startup.py \
	tests/cli/test_executors.py \
	tests/cli/test_help.py \
	tests/cli/test_jobs.py \
	tests/cli/test_listings.py \
	tests/cli/test_manual.py \
	tests/cli/test_submit.py \
	tests/cli/test_terminal.py \
	tests/cli/test_usage.py \
	tests/cli/test_values.py \
	tests/cli/test_with_daemon.py
TESTS += $(cli_tests)
EXTRA_DIST += $(cli_tests) \
	tests/cli/client.h \
	tests/cli/harness.py \
	tests/cli/installed.sh \
	tests/cli/session.py \
	tests/cli/terminal.py

check_PROGRAMS += tests/cli/scene
tests_cli_scene_SOURCES = tests/cli/scene.c
tests_cli_scene_LDADD = client/lib/libphalanstery.la
tests_cli_scene_LDFLAGS = -no-install

check_PROGRAMS += tests/cli/shapes
tests_cli_shapes_SOURCES = tests/cli/shapes.c
tests_cli_shapes_LDADD = client/lib/libphalanstery.la
tests_cli_shapes_LDFLAGS = -no-install

check_LTLIBRARIES += tests/cli/tools.la
tests_cli_tools_la_SOURCES = tests/cli/tools.c
tests_cli_tools_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_LTLIBRARIES += tests/cli/kernels.la
tests_cli_kernels_la_SOURCES = tests/cli/kernels.c
tests_cli_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

.PHONY: installcheck-manual
installcheck-local: installcheck-manual
installcheck-manual:
	bash $(srcdir)/tests/cli/installed.sh '$(bindir)' '$(libdir)' '$(mandir)' '$(docdir)'
