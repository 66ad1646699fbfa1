# The program loads .libs/cpu.so, and .libs/opencl.so or .libs/cuda.so, from its own directory.

noinst_PROGRAMS += examples/devices/devices
examples_devices_devices_SOURCES = examples/devices/axpy.h examples/devices/devices.c
examples_devices_devices_LDADD = $(example_libs)
examples_devices_devices_LDFLAGS = -no-install
EXTRA_examples_devices_devices_DEPENDENCIES = examples/devices/cpu.la

noinst_LTLIBRARIES += examples/devices/cpu.la
examples_devices_cpu_la_SOURCES = examples/devices/axpy.h examples/devices/cpu.c
examples_devices_cpu_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

# A driver's threads outlive the fini hook, and one may still be returning from a callback.
DEVICE_LINK_FLAGS = -Xlinker -z -Xlinker nodelete

if HAVE_OPENCL
noinst_LTLIBRARIES += examples/devices/opencl/libwork.la
examples_devices_opencl_libwork_la_SOURCES = \
	examples/devices/opencl/device.c examples/devices/opencl/device.h \
	examples/devices/opencl/watch.c examples/devices/opencl/watch.h \
	examples/devices/opencl/work.c examples/devices/opencl/work.h
examples_devices_opencl_libwork_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
examples_devices_opencl_libwork_la_LIBADD = $(OPENCL_LIBS)

noinst_LTLIBRARIES += examples/devices/opencl.la
examples_devices_opencl_la_SOURCES = examples/devices/axpy.h examples/devices/opencl.c
examples_devices_opencl_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPENCL_CFLAGS)
examples_devices_opencl_la_LIBADD = examples/devices/opencl/libwork.la
examples_devices_opencl_la_LDFLAGS = $(PLUGIN_LINK_FLAGS) $(DEVICE_LINK_FLAGS)
EXTRA_examples_devices_devices_DEPENDENCIES += examples/devices/opencl.la
endif

EXTRA_DIST += examples/devices/cuda.cu examples/devices/cuda/work.cuh

if HAVE_CUDA
# nvcc does not know the flags in CFLAGS or LDFLAGS, and so gets none of them.
examples/devices/.libs/cuda.so: examples/devices/cuda.cu examples/devices/cuda/work.cuh \
		examples/devices/axpy.h include/phalanstery/job.h include/phalanstery/plugin.h
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(NVCC) -std=c++17 -shared -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra \
	  $(DEVICE_LINK_FLAGS) -I$(srcdir)/include -I$(srcdir) $(NVCCFLAGS) \
	  -o $@ $(srcdir)/examples/devices/cuda.cu
EXTRA_examples_devices_devices_DEPENDENCIES += examples/devices/.libs/cuda.so
CLEANFILES += examples/devices/.libs/cuda.so
endif

include tests/devices/local.mk
