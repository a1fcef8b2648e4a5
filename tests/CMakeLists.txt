set(CMAKE_AUTOMOC ON)

add_library(test_support STATIC support/connection.cpp support/live_bench.cpp support/numbers.cpp
    support/optical_bench.cpp support/site.cpp support/spots.cpp support/suite.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC kiloloop_service Qt6::Test PRIVATE PkgConfig::OpenBlas)
if(KILOLOOP_SANITIZE)
    target_compile_definitions(test_support PUBLIC KILOLOOP_SANITIZED)
endif()

# The manual's example is compiled as it stands on its page.
set(page ${PROJECT_SOURCE_DIR}/docs/parallel.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "```cpp\n([^`]*)```" example "${text}")
file(CONFIGURE OUTPUT parallel_example.inc CONTENT "${CMAKE_MATCH_1}" @ONLY)

add_library(test_kernels STATIC)
kiloloop_portable_sources(test_kernels loop/gpu_fault.cu parallel/parallel_cases.cu)
target_include_directories(test_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(test_kernels PRIVATE kiloloop_parallel)
set_target_properties(test_kernels PROPERTIES AUTOMOC OFF)

# Makes a test program, and a test for each <suite>_test.cpp; one that registers itself AlsoOnGpu gets a second.
function(kiloloop_tests program)
    add_executable(${program} ${ARGN})
    target_link_libraries(${program} PRIVATE test_support)
    target_compile_options(${program} PRIVATE -O1) # Builds sooner.
    add_dependencies(${program} kiloloop)
    list(FILTER ARGN INCLUDE REGEX "_test\\.cpp$")
    foreach(source IN LISTS ARGN)
        string(REGEX REPLACE ".*/(.*)_test\\.cpp" "\\1" suite ${source})
        file(STRINGS ${source} also_on_gpu REGEX "Runs::AlsoOnGpu")
        set(names ${suite})
        if(also_on_gpu)
            list(APPEND names ${suite}.gpu)
        endif()
        foreach(name IN LISTS names)
            add_test(NAME ${name} COMMAND ${program} ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
            set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS ${program})
        endforeach()
    endforeach()
endfunction()

kiloloop_tests(engine_tests engine_main.cpp support/allocations.cpp
    app/examples_test.cpp app/program_test.cpp app/released_test.cpp
    calibration/bases_test.cpp calibration/calibrate_test.cpp calibration/calibration_test.cpp
    calibration/headers_test.cpp calibration/inversion_test.cpp calibration/measure_test.cpp
    camera/camera_test.cpp
    core/core_test.cpp
    image/fits_test.cpp image/image_file_test.cpp
    jobs/jobs_test.cpp
    loop/change_policy_test.cpp loop/controller_test.cpp loop/device_fault_test.cpp loop/filter_test.cpp
    loop/formula_test.cpp loop/nights_test.cpp loop/opening_test.cpp loop/owner_test.cpp loop/peers_test.cpp
    loop/recovery_test.cpp loop/safety_test.cpp loop/sensors_test.cpp loop/setpoint_test.cpp
    loop/shack_hartmann_test.cpp loop/slopes_test.cpp loop/swap_test.cpp loop/waiting_test.cpp
    mirror/channel_link_test.cpp mirror/channels_test.cpp mirror/interlock_test.cpp mirror/light_test.cpp
    mirror/other_writers_test.cpp mirror/random_bench_test.cpp
    mvm/backend_test.cpp
    parallel/parallel_test.cpp
    ranks/mpi_test.cpp ranks/namespace_network.cpp ranks/ranks_test.cpp
    record/recorder_test.cpp record/writers_test.cpp
    sensor/centroids_test.cpp
    service/configuration_test.cpp service/snapshot_test.cpp service/socket_test.cpp
    soak/command_watcher.cpp soak/memory_test.cpp soak/soak_bench.cpp soak/soak_test.cpp soak/stepped_soak_test.cpp
    stream/stream_test.cpp
    tracks/tracks_test.cpp)
target_link_libraries(engine_tests PRIVATE test_kernels kiloloop_jobs kiloloop_tracks)
target_compile_definitions(engine_tests PRIVATE KILOLOOP_HAS_ARAVIS=$<IF:$<BOOL:${KILOLOOP_HAS_ARAVIS}>,true,false>)
if(KILOLOOP_HAS_CONSOLE)
    kiloloop_tests(console_tests console_main.cpp ui/alarms_test.cpp ui/console_test.cpp ui/edits_test.cpp
        ui/panels_test.cpp ui/playback_test.cpp ui/views_test.cpp)
    target_link_libraries(console_tests PRIVATE kiloloop_ui)
endif()

# Always compiled, so that it cannot rot; only scripts/fuzz links it.
add_library(fuzz_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzz_entry PUBLIC kiloloop_service kiloloop_tracks)
if(KILOLOOP_SANITIZE MATCHES fuzzer)
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE fuzz_entry)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
