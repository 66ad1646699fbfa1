TESTS += tests/devices/test_example.py
EXTRA_DIST += tests/devices/leaks.supp tests/devices/test_example.py

if HAVE_OPENCL
check_PROGRAMS += tests/devices/opencl
TESTS += tests/devices/opencl
tests_devices_opencl_LDADD = $(system_libs)
tests_devices_opencl_LDFLAGS = -no-install

check_LTLIBRARIES += tests/devices/probe.la
tests_devices_probe_la_SOURCES = tests/devices/probe.c tests/devices/probe.h
tests_devices_probe_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
tests_devices_probe_la_LIBADD = examples/devices/opencl/libwork.la
tests_devices_probe_la_LDFLAGS = $(PLUGIN_LINK_FLAGS) $(DEVICE_LINK_FLAGS)
endif
