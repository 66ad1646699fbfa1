AC_PREREQ([2.69])
AC_INIT([Phalanstery], [0.1.0], [], [phalanstery])
AC_CONFIG_SRCDIR([proto/phalanstery.proto])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects dist-xz no-dist-gzip -Wall])
AM_SILENT_RULES([yes])

dnl PHL_NEED_COMPILER(VARIABLE, candidates, Debian package)
AC_DEFUN([PHL_NEED_COMPILER],
  [AC_CHECK_TOOLS([$1], [$2])
   AS_IF([test -z "$$1"], [AC_MSG_ERROR([found none of "$2": install the package $3])])])

PHL_NEED_COMPILER([CC], [gcc cc clang], [gcc])
PHL_NEED_COMPILER([CXX], [g++ c++ clang++], [g++])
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
PHL_NEED([MOUNT], [mount], [libmount-dev])
PHL_NEED([SYSTEMD], [libsystemd >= 246], [libsystemd-dev])
PHL_NEED([INIH], [inih], [libinih-dev])
PHL_NEED([JANSSON], [jansson], [libjansson-dev])
PHL_NEED([SMARTCOLS], [smartcols], [libsmartcols-dev])
PHL_NEED([GLIB], [glib-2.0], [libglib2.0-dev])
PHL_NEED([CMOCKA], [cmocka], [libcmocka-dev])
PHL_NEED([OPENBLAS], [openblas], [libopenblas-pthread-dev])
PHL_NEED([LAPACKE], [lapacke], [liblapacke-dev])

dnl PHL_NEED_GENERATOR(VARIABLE, program, Debian package), for one that runs during the build
AC_DEFUN([PHL_NEED_GENERATOR],
  [AC_PATH_PROG([$1], [$2])
   AS_IF([test -z "$$1"], [AC_MSG_ERROR([$2 is missing: install the package $3])])])

PHL_NEED_GENERATOR([PROTOC_C], [protoc-c], [protobuf-c-compiler])
PHL_NEED_GENERATOR([PROTOC], [protoc], [protobuf-compiler])

dnl The first python3 in $PATH may be one that does not see the system's modules.
AC_ARG_VAR([PYTHON], [the Python 3 that runs tests; it needs the protobuf module])
AC_CACHE_CHECK([for a Python 3 with protobuf], [ac_cv_path_PYTHON],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
    [AS_IF(["$ac_path_PYTHON" -c 'import google.protobuf' 2>/dev/null],
      [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
    [AC_MSG_ERROR([Python's protobuf is missing: install the packages python3 and python3-protobuf])],
    [/usr/bin$PATH_SEPARATOR$PATH])])
PYTHON=$ac_cv_path_PYTHON

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

dnl A job's path crosses many small files, and is a fifth shorter when they are optimised as one.
AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto], [do not optimise the daemon at link time])])
AS_IF([test "$enable_lto" != no],
  [AC_MSG_CHECKING([whether $CC optimises at link time])
   phl_cflags=$CFLAGS
   CFLAGS="$CFLAGS -Werror -flto=auto -ffat-lto-objects"
   AC_LINK_IFELSE([AC_LANG_PROGRAM([], [])], [LTO='-flto=auto -ffat-lto-objects'])
   CFLAGS=$phl_cflags
   AC_MSG_RESULT([${LTO:-no}])])
AC_SUBST([LTO])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
