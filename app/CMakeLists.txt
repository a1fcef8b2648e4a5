if(KILOLOOP_HAS_CONSOLE)
    set(console_layer ui)
    set(console_source console.cpp)
else()
    set(console_source without_console.cpp)
endif()

set(commands attach axpy bench calibrate camera coeff2map ctl devices disturb doctor invert keys latency load
    measure modes record replay run save streams tracks)
list(TRANSFORM commands REPLACE .+ commands/\\0.cpp)
kiloloop_layer(app FOLDER ${CMAKE_CURRENT_SOURCE_DIR} USES service jobs tracks ${console_layer} LINKS CLI11::CLI11
    SOURCES command_line.cpp ${console_source} dispatch.cpp engine_host.cpp measuring.cpp terminal.cpp ${commands})
target_compile_definitions(kiloloop_app PRIVATE KILOLOOP_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to compile, and seldom needs to be.
set_source_files_properties(dispatch.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(kiloloop main.cpp)
target_link_libraries(kiloloop PRIVATE kiloloop_app)
set_target_properties(kiloloop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
