/*
 * Typed values and coroutine kernels for C++20, over the C API. docs/cxx.md is the manual. Link a
 * program with `pkg-config --libs phalanstery phalanstery-host`.
 *
 * Include only this header. What is in phl::detail, and names that end in _, change freely.
 */
#ifndef PHALANSTERY_PHALANSTERY_HPP
#define PHALANSTERY_PHALANSTERY_HPP

#if __cplusplus < 202002L
#error "<phalanstery/phalanstery.hpp> needs C++20: compile with -std=c++20"
#else

#include <phalanstery/cxx/awaitables.hpp>
#include <phalanstery/cxx/group.hpp>
#include <phalanstery/cxx/plugin.hpp>
#include <phalanstery/cxx/pool.hpp>
#include <phalanstery/cxx/spawn.hpp>

#endif
#endif
