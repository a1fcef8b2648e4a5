# The Python package's one extension. It compiles the engine's own stream code, and needs only fmt's headers.
cmake_minimum_required(VERSION 3.25)
project(kiloloop_python LANGUAGES CXX)

option(KILOLOOP_WERROR "Treat warnings as errors" OFF)
include(../cmake/Compilers.cmake)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(fmt 9 QUIET)
if(NOT fmt_FOUND)
    message(FATAL_ERROR "kiloloop: this needs the headers of fmt 9 or later, which Debian has in libfmt-dev.")
endif()

set(engine
    core/error core/files core/host_memory core/text core/threads image/pixel_type image/shape stream/create_stream
    stream/layout stream/mapping stream/ring_follower stream/semaphores stream/stream stream/stream_folder
    stream/stream_images stream/stream_reader stream/stream_writer stream/writer_watch)
list(TRANSFORM engine REPLACE .+ ../engine/\\0.cpp)
nanobind_add_module(_streams NB_SUPPRESS_WARNINGS NOMINSIZE native/module.cpp native/shared_stream.cpp ${engine})
set_source_files_properties(native/module.cpp native/shared_stream.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(_streams PRIVATE ../engine native)
target_link_libraries(_streams PRIVATE fmt::fmt-header-only)
# nanobind's own library is not ours to judge, or to compile as one file.
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF COMPILE_OPTIONS -fno-strict-aliasing)
install(TARGETS _streams LIBRARY DESTINATION kiloloop)
