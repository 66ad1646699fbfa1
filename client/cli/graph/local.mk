# Each folder uses only those that are included before it.
include %D%/model/local.mk
include %D%/render/local.mk
include %D%/page/local.mk

noinst_LTLIBRARIES += %D%/libgraph.la
%C%_libgraph_la_SOURCES = \
	%D%/fetch.c \
	%D%/fetch.h \
	%D%/graph.c
%C%_libgraph_la_CPPFLAGS = $(client_cli_phalanstery_CPPFLAGS)

dist_man_MANS += man/phalanstery-graph.1

include tests/graph/local.mk
