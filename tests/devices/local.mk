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

check_PROGRAMS += tests/devices/cuda
TESTS += tests/devices/cuda
tests_devices_cuda_SOURCES = tests/devices/cuda.c tests/devices/fake_cuda.h $(accident_sources)
tests_devices_cuda_LDADD = $(system_libs)
tests_devices_cuda_LDFLAGS = -no-install
EXTRA_DIST += tests/devices/fake_cuda.cu

if HAVE_CUDA
# It is plain C++ and links no CUDA library. nvcc knows where the headers are.
tests/devices/.libs/fake_cuda.so: tests/devices/fake_cuda.cu tests/devices/fake_cuda.h \
		examples/devices/cuda/work.cuh include/phalanstery/job.h include/phalanstery/plugin.h
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(NVCC) -x c++ -std=c++17 -shared -cudart none --no-device-link \
	  -Xcompiler '-fPIC -fvisibility=hidden -Wall -Wextra $(WERROR)' \
	  -I$(srcdir)/include -I$(srcdir) $(NVCCFLAGS) -o $@ $(srcdir)/tests/devices/fake_cuda.cu
EXTRA_tests_devices_cuda_DEPENDENCIES = tests/devices/.libs/fake_cuda.so
CLEANFILES += tests/devices/.libs/fake_cuda.so
endif
