graph_tests = \
	tests/graph/test_graph.py \
	tests/graph/test_page.py \
	tests/graph/test_trace.py
TESTS += $(graph_tests) tests/graph/shapes tests/graph/times
EXTRA_DIST += $(graph_tests) tests/graph/case.py tests/graph/firefox.py

check_PROGRAMS += tests/graph/scene tests/graph/shapes tests/graph/times
tests_graph_scene_SOURCES = tests/graph/scene.c
tests_graph_scene_LDADD = client/lib/libphalanstery.la
tests_graph_scene_LDFLAGS = -no-install

tests_graph_shapes_SOURCES = tests/graph/shapes.c
tests_graph_shapes_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_graph_shapes_LDADD = client/cli/graph/model/libmodel.la client/cli/info/libinfo.la \
	$(GLIB_LIBS) $(CMOCKA_LIBS)

tests_graph_times_SOURCES = tests/graph/times.c
tests_graph_times_CPPFLAGS = $(tests_graph_shapes_CPPFLAGS)
tests_graph_times_LDADD = $(tests_graph_shapes_LDADD)

check_LTLIBRARIES += tests/graph/kernels.la
tests_graph_kernels_la_SOURCES = tests/graph/kernels.c
tests_graph_kernels_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
