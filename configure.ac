AC_PREREQ([2.69])
AC_INIT([Phalanstery], [0.1.0], [], [phalanstery])
AC_CONFIG_SRCDIR([proto/phalanstery.proto])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects dist-xz no-dist-gzip -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install the package pkg-config])])

dnl PHL_NEED(VARIABLE, pkg-config module, Debian package)
AC_DEFUN([PHL_NEED],
  [PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR([$2 is missing: install the package $3])])])

PHL_NEED([PROTOBUF], [libprotobuf-c >= 1.4], [libprotobuf-c-dev])
PHL_NEED([EVENT], [libevent_pthreads >= 2.1], [libevent-dev])
PHL_NEED([JEMALLOC], [jemalloc >= 5.3], [libjemalloc-dev])
PHL_NEED([JANSSON], [jansson], [libjansson-dev])
PHL_NEED([SMARTCOLS], [smartcols], [libsmartcols-dev])
PHL_NEED([GLIB], [glib-2.0], [libglib2.0-dev])
PHL_NEED([CMOCKA], [cmocka], [libcmocka-dev])
PHL_NEED([OPENBLAS], [openblas], [libopenblas-pthread-dev])
PHL_NEED([LAPACKE], [lapacke], [liblapacke-dev])

AC_PATH_PROG([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"],
  [AC_MSG_ERROR([protoc-c is missing: install the package protobuf-c-compiler])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
