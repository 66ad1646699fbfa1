protocol_tests = \
	tests/protocol/test_bad_input.py \
	tests/protocol/test_credit.py \
	tests/protocol/test_io.py \
	tests/protocol/test_launcher.py \
	tests/protocol/test_limits.py \
	tests/protocol/test_noise.py \
	tests/protocol/test_session.py \
	tests/protocol/test_sharing.py
TESTS += $(protocol_tests)
EXTRA_DIST += $(protocol_tests) tests/protocol/harness.py tests/protocol/wire.py

check_LTLIBRARIES += tests/protocol/plugin.la
tests_protocol_plugin_la_SOURCES = tests/protocol/plugin.c
tests_protocol_plugin_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

check_DATA = tests/protocol/phalanstery_pb2.py
CLEANFILES += tests/protocol/phalanstery_pb2.py

tests/protocol/phalanstery_pb2.py: proto/phalanstery.proto
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(PROTOC) --proto_path=$(srcdir)/proto --python_out=$(@D) \
		$(srcdir)/proto/phalanstery.proto
