pkginclude_HEADERS += include/phalanstery/parallel.h

daemon_libruntime_la_SOURCES += \
	daemon/parallel/chunk.c \
	daemon/parallel/chunk.h \
	daemon/parallel/filter.c \
	daemon/parallel/kinds.h \
	daemon/parallel/loop.c \
	daemon/parallel/loop.h \
	daemon/parallel/map.c \
	daemon/parallel/operand.c \
	daemon/parallel/operand.h \
	daemon/parallel/pass.c \
	daemon/parallel/pass.h \
	daemon/parallel/reduce.c \
	daemon/parallel/run.h

include tests/parallel/local.mk
